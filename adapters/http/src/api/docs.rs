//! The API's description, for programs and for people.

use axum::response::{Html, IntoResponse, Response};
use schemars::SchemaGenerator;
use serde_json::Value;

use super::openapi;
use crate::routing::{ApiResult, Json, RequestContext, ResponseBody, RouteTable, SchemaFn};

pub(crate) fn add_routes(table: &mut RouteTable) {
    table.add("GET /v1/docs/", "List the routes on a page", page);
    table.add("GET /v1/docs/index.html", "The same page", page);
    table.add("GET /v1/docs/doc.json", "Get this description", description);
    table.add("GET /v1/openapi.json", "The same description", description);
}

async fn description(call: RequestContext, (): ()) -> ApiResult<Json<Value>> {
    Ok(Json(openapi::describe(&super::routes().operations, &call.registry.build.version)))
}

struct Page(String);

impl ResponseBody for Page {
    const CONTENT: Option<(&'static str, SchemaFn)> = Some(("text/html", SchemaGenerator::subschema_for::<String>));

    fn respond(self) -> Response {
        Html(self.0).into_response()
    }
}

/// Every word on it is from the table of routes.
async fn page(_: RequestContext, (): ()) -> ApiResult<Page> {
    let operations = super::routes().operations;
    let rows =
        operations.iter().map(|it| format!("<tr><td>{}<td><code>{}</code><td>{}\n", it.method, it.path, it.summary));
    Ok(Page(format!(
        "<!doctype html><html lang=en><meta charset=utf-8><title>crush-rs API</title>\n\
         <style>body{{font:15px system-ui;margin:2em;color-scheme:light dark}}td{{padding:.2em 1em .2em 0}}</style>\n\
         <h1>crush-rs API</h1><p>The <a href=\"doc.json\">OpenAPI description</a> has every body and event.\n\
         <table>\n{}</table>\n",
        rows.collect::<String>()
    )))
}
