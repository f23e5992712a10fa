//! A real model behind llama-server, over both APIs.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use serde_json::json;

use super::installed;
use crate::kit::{Machine, Reply, eventually};

/// The model's own chat template has no place for tools.
const TEMPLATE: &str = r#"{% for tool in tools or [] %}Tool: {{ tool.function.name }}
{% endfor %}{% for turn in messages %}<|im_start|>{{ turn.role }}
{{ turn.content or '' }}{% for call in turn.tool_calls or [] %}<tool_call>{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}</tool_call>{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"#;
const OTHER_TOOLS: [&str; 12] = [
    "bash",
    "crush_info",
    "crush_logs",
    "edit",
    "glob",
    "grep",
    "job_kill",
    "job_output",
    "ls",
    "multiedit",
    "todos",
    "write",
];

struct Server {
    child: Child,
    port: u16,
}

impl Server {
    fn start() -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = Command::new(installed("llama/bin/llama-server"));
        command.env_clear().arg("-m").arg(installed("smol.gguf")).args([
            "--host",
            "127.0.0.1",
            "--port",
            &port.to_string(),
        ]);
        command.args(["-c", "8192", "-np", "1", "-t", "1", "--jinja", "--chat-template", TEMPLATE]);
        let server = Self { child: command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(), port };
        assert!(eventually(|| server.is_ready().unwrap_or(false)), "llama-server did not start");
        server
    }

    fn is_ready(&self) -> std::io::Result<bool> {
        let (mut stream, mut response) = (TcpStream::connect(("127.0.0.1", self.port))?, String::new());
        stream.write_all(b"GET /health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")?;
        stream.read_to_string(&mut response)?;
        Ok(response.starts_with("HTTP/1.1 200"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The model is too small to decide on a call, but it imitates: the scripted one sets the example.
#[test]
#[ignore = "needs llama-server and a model"]
fn llama_server_calls_a_tool_and_answers_over_both_apis() {
    let server = Server::start();
    for kind in ["openai-compat", "anthropic"] {
        let machine = Machine::new(Vec::new());
        let model =
            json!({"id": "smol", "context_window": 8192, "default_max_tokens": 80, "options": {"temperature": 0}});
        machine.configure(json!({
            "providers": {"llama": {"type": kind, "base_url": format!("http://127.0.0.1:{}/v1", server.port), "models": [model]}},
            "options": {"disabled_tools": OTHER_TOOLS, "disabled_skills": ["crush-config", "crush-hooks", "jq"]},
        }));
        for (at, (city, weather)) in [("rome", "sunny"), ("oslo", "snowy"), ("lima", "foggy")].into_iter().enumerate() {
            machine.write(&format!("{city}.txt"), weather);
            machine.model.push(Reply::call("view", json!({"file_path": format!("{city}.txt")})));
            machine.model.push(Reply::text(format!("It says {weather}.")));
            let prompt = format!("What does {city}.txt say?");
            machine.crush(&["run", "-m", "one", &prompt, "--continue"][..if at == 0 { 4 } else { 5 }]).exits(0);
        }
        machine.write("paris.txt", "rainy");
        let ran = machine
            .crush(&["run", "--continue", "-m", "smol", "What does paris.txt say?"])
            .exits(0)
            .says("• view paris.txt");
        assert!(ran.stdout.contains("rainy"), "{kind}: {ran:#?}");
    }
}
