"""Judges the requests on stdin with the vendors' SDKs, and prints a line for each."""

import json
import sys
from functools import cache
from typing import Any, TypedDict

import jsonschema
from anthropic.types import message_create_params as messages
from anthropic.types.beta import message_create_params as beta_messages
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from google.genai import types as gemini
from openai.types.chat import completion_create_params as chat
from openai.types.responses import response_create_params as responses
from pydantic import TypeAdapter, ValidationError


class Request(TypedDict):
    path: str
    headers: dict[str, str]
    body: str


@cache
def validator(params: type) -> Any:
    """Returns a validator that also refuses keys which the SDK does not know."""
    schema = TypeAdapter(params).json_schema()
    for definition in [schema, *schema["$defs"].values()]:
        if "properties" in definition:
            definition.setdefault("additionalProperties", False)
    return jsonschema.Draft202012Validator(schema)


def check(path: str, body: dict[str, Any], has_betas: bool) -> None:
    if "streamGenerateContent" in path:
        for content in [body["systemInstruction"], *body["contents"]]:
            gemini.Content.model_validate_json(json.dumps(content))
        for tool in body["tools"]:
            gemini.Tool.model_validate_json(json.dumps(tool))
        gemini.GenerationConfig.model_validate(body["generationConfig"])
    elif path.endswith("/chat/completions"):
        for message in body["messages"]:
            # OpenAI's types lack this key. Compatible servers send their reasoning in it, and want it back.
            if message["role"] == "assistant" and isinstance(message.get("reasoning_content"), str):
                del message["reasoning_content"]
        validator(chat.CompletionCreateParamsStreaming).validate(body)
    elif path.endswith("/responses"):
        validator(responses.ResponseCreateParamsStreaming).validate(body)
    else:
        if path.startswith("/model/"):
            # Bedrock takes the model and the stream from the path, and two headers from the body.
            has_betas = body.pop("anthropic_beta", None) is not None
            del body["anthropic_version"]
            body |= {"model": "m", "stream": True}
        params = beta_messages if has_betas else messages
        validator(params.MessageCreateParamsStreaming).validate(body)


def validate(request: Request) -> str:
    try:
        check(request["path"], json.loads(request["body"]), "anthropic-beta" in request["headers"])
    except (jsonschema.ValidationError, ValidationError) as error:
        return f"invalid {request['path']}: {str(error)[:400]!r}"
    return "valid"


def sign(request: Request, secret: str) -> str:
    headers = request["headers"]
    fields = dict(field.strip(",").split("=") for field in headers["authorization"].split()[1:])
    key_id, _, region, service, _ = fields["Credential"].split("/")
    theirs = AWSRequest(
        "POST",
        f"http://{headers['host']}{request['path']}",
        {name: headers[name] for name in fields["SignedHeaders"].split(";") if name != "x-amz-content-sha256"},
        request["body"].encode(),
    )
    theirs.context["timestamp"] = headers["x-amz-date"]
    auth = SigV4Auth(Credentials(key_id, secret), service, region)
    theirs.headers["x-amz-content-sha256"] = auth.payload(theirs)
    return str(auth.signature(auth.string_to_sign(theirs, auth.canonical_request(theirs)), theirs))


if __name__ == "__main__":
    task, aws_secret = sys.argv[1:]
    for sent in json.load(sys.stdin):
        print(validate(sent) if task == "validate" else sign(sent, aws_secret))
