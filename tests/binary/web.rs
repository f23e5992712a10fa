//! Tests of the web tools, against pages on loopback.

use serde_json::{Value, json};

use crate::kit::{Machine, ModelServer, Reply};

const PAGE: &str = "<html><head><title>T</title><script>track()</script></head><body><nav>Menu</nav>\
    <h1>Café</h1><p>See <a href='/docs'>the docs</a>.</p></body></html>";

fn page(html: impl Into<Vec<u8>>) -> Reply {
    Reply::raw(200, "text/html", html)
}

fn redirect(to: &str) -> Reply {
    Reply::raw(302, "text/plain", "").header("location", to)
}

/// Has the model make one call in a run with `flags`, checks that the run exits with `code`, and returns the result.
fn call_tool(machine: &Machine, tool: &str, arguments: Value, flags: &[&str], code: i32) -> String {
    for reply in [Reply::call(tool, arguments), Reply::text("Done.")] {
        machine.model.push(reply);
    }
    machine.crush(&[&["run", "go"], flags].concat()).exits(code);
    machine.results().remove(0)
}

/// Returns a machine whose model server answers `/page` with `reply`, and the URL of that page.
fn serve_page(reply: Reply) -> (Machine, String) {
    let machine = Machine::new(Vec::new());
    machine.model.route("/page", [reply]);
    let url = format!("{}/page", machine.model.origin());
    (machine, url)
}

#[test]
fn a_page_is_fetched_in_each_format_once_allowed() {
    let (machine, url) = serve_page(page(PAGE));
    assert!(call_tool(&machine, "fetch", json!({"url": url}), &[], 3).contains("needs approval"));
    assert!(machine.model.routed("/page").is_empty());
    for (format, expected) in
        [("markdown", "# Café\n\nSee [the docs](/docs)."), ("text", "Café\nSee the docs."), ("html", PAGE)]
    {
        let arguments = json!({"url": url, "format": format});
        assert_eq!(call_tool(&machine, "fetch", arguments, &["--allow", "fetch(127.0.0.1)"], 0), expected);
    }
    assert!(machine.model.routed("/page")[0].header("user-agent").unwrap().starts_with("crush-rs/"));
}

#[test]
fn oversized_or_invalid_pages_are_cut_or_refused() {
    let cases = [
        (Reply::raw(200, "text/plain", "x".repeat(6 << 20)), "of 5242880. Give that offset"),
        (page("<div>".repeat(200_000)), "nests over 1000"),
        (Reply::raw(200, "application/zip", "PK\0\0"), "Use download"),
        (Reply::raw(200, "text/html; charset=latin1", *b"<p>caf\xe9"), "café"),
        (Reply::raw(404, "text/plain", "gone"), "answered 404 Not Found. gone"),
        (redirect("/page"), "more than 10 times"),
        (redirect("file:///etc/passwd"), "no web address"),
        (Reply::hang(), "Timed out after 5 s"),
    ];
    for (reply, expected) in cases {
        let (machine, url) = serve_page(reply);
        let result = call_tool(&machine, "fetch", json!({"url": url, "timeout": 5}), &["-y"], 0);
        assert!(result.contains(expected), "{expected}: {}", &result[result.len().saturating_sub(200)..]);
    }
}

#[test]
fn a_redirect_to_another_host_is_a_new_fetch() {
    let other = ModelServer::start(Vec::new());
    other.route("/next", [page("Arrived")]);
    let (machine, url) = serve_page(redirect(&format!("{}/next", other.origin().replace("127.0.0.1", "localhost"))));
    let fetch = |flags: &[&str], code| call_tool(&machine, "fetch", json!({"url": url}), flags, code);
    fetch(&["--allow", "fetch(127.0.0.1)"], 3);
    assert!(fetch(&["-y", "--deny", "fetch(localhost)"], 0).contains("fetch(localhost)"));
    assert!(other.routed("/next").is_empty());
    assert!(fetch(&["--allow", "fetch(127.0.0.1)", "--allow", "fetch(localhost)"], 0).ends_with("/next)\nArrived"));
}

#[test]
fn approval_for_a_public_host_never_reaches_a_private_one() {
    let (mut machine, private) = serve_page(page("Internal"));
    call_tool(&machine, "fetch", json!({"url": private}), &["--allow", "fetch(*)"], 3);
    // The scripted server is the proxy too, so it answers for an address that is kept for documentation.
    let public = "http://203.0.113.7/start";
    machine.set("HTTP_PROXY", machine.model.origin());
    machine.model.route(public, [redirect(&private)]);
    assert!(call_tool(&machine, "fetch", json!({"url": public}), &["-y"], 0).contains("private address"));
    assert_eq!([public, "/page"].map(|path| machine.model.routed(path).len()), [1, 0]);
}

#[test]
fn a_download_is_whole_or_leaves_the_old_file() {
    let (machine, url) = serve_page(Reply::raw(200, "application/zip", "new\0").then_cut());
    machine.write("out/a.zip", "old");
    let download = |flags: &[&str], code| {
        call_tool(&machine, "download", json!({"url": url, "file_path": "out/a.zip"}), flags, code)
    };
    download(&["--allow", "fetch(127.0.0.1)"], 3);
    assert!(download(&["-y"], 0).contains("broke off"));
    assert_eq!((machine.read("out/a.zip"), machine.project.join("out").read_dir().unwrap().count()), ("old".into(), 1));
    machine.model.route("/page", [Reply::raw(200, "application/zip", "new\0")]);
    assert_eq!(download(&["--allow", "download"], 0), "Saved 4 bytes as out/a.zip.");
    assert_eq!(machine.read("out/a.zip"), "new\0");
}

#[test]
fn public_code_is_searched() {
    let mut machine = Machine::new(Vec::new());
    machine.set("SRC_ENDPOINT", machine.model.origin());
    let file = json!({"path": "a.rs", "content": "one\ntwo\nthree\nfour"});
    let found = json!({"repository": {"name": "shop"}, "file": file, "lineMatches": [{"lineNumber": 3}]});
    let answer = json!({"data": {"search": {"results": {"matchCount": 1, "results": [found]}}}});
    machine.model.route("/.api/graphql", [Reply::json(answer)]);
    let result = call_tool(&machine, "sourcegraph", json!({"query": "\"four\"", "context_window": 1}), &["-y"], 0);
    assert_eq!(result, "Matches: 1\n\n## shop/a.rs\n3|three\n4|four");
    assert_eq!(machine.model.routed("/.api/graphql")[0].body["variables"]["query"], "\"four\" count:30");
}

#[test]
fn a_sub_agent_searches_and_reads_and_only_its_answer_returns() {
    let (mut machine, url) = serve_page(page(PAGE));
    machine.set("CRUSH_SEARCH_URL", format!("{}/lite", machine.model.origin()));
    let found = "<table><tr><td><a class='result-link' href='//d.invalid/l/?uddg=https%3A%2F%2Fcafe.invalid'>Café</a>\
        <tr><td class='result-snippet'>Open <b>late</b></table>";
    machine.model.route("/lite", [page(found)]);
    let script = [
        Reply::call("agentic_fetch", json!({"url": url, "prompt": "When is it open?"})),
        Reply::call("web_search", json!({"query": "café & hours"})).and_call("web_fetch", json!({"url": url})),
        Reply::text("Late."),
        Reply::text("Done."),
    ];
    for reply in script {
        machine.model.push(reply);
    }
    machine.crush(&["run", "--allow", "fetch(127.0.0.1)", "go"]).exits(0);
    let requests = machine.model.requests();
    assert_eq!(requests[1].tool_names(), ["web_fetch", "web_search", "sourcegraph"]);
    assert!(
        requests[2].raw_body.contains(r"Café\nhttps://cafe.invalid\nOpen late")
            && requests[2].raw_body.contains("# Café")
    );
    assert_eq!(machine.model.routed("/lite")[0].path, "/lite?q=caf%C3%A9+%26+hours");
    assert_eq!(machine.results(), ["Late."]);
}

/// These bytes are `<p>Grüße</p>`, compressed with gzip.
const GZIPPED: &[u8] = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\xb3\x29\xb0\x73\x2f\x3a\xbc\xe7\xf0\xfc\
    \x54\x1b\xfd\x02\x3b\x00\x48\x6b\x0d\x3d\x0e\x00\x00\x00";

#[test]
fn a_page_is_decoded_as_it_declares() {
    let cases = [
        (page(*b"<meta charset=windows-1252><p>Gr\xfc\xdfe"), "Grüße"),
        (page(*b"<META HTTP-EQUIV='Content-Type' CONTENT='text/html; charset=Shift_JIS'>\x93\xfa\x96\x7b"), "日本"),
        (Reply::raw(200, "text/html; charset=utf-8; level=1", "<meta charset=latin1>Grüße"), "Grüße"),
        (page(*b"Gr\xfc"), "(Bytes that are not valid UTF-8 are shown as \u{fffd}.)\nGr\u{fffd}"),
        (page(GZIPPED).header("content-encoding", "gzip"), "Grüße"),
    ];
    for (reply, expected) in cases {
        let (machine, url) = serve_page(reply);
        assert_eq!(call_tool(&machine, "fetch", json!({"url": url}), &["-y"], 0), expected);
    }
}

#[test]
fn a_download_is_decompressed_unless_the_archive_itself_is_wanted() {
    let (machine, url) = serve_page(page(GZIPPED).header("content-encoding", "gzip"));
    let download = |name: &str| call_tool(&machine, "download", json!({"url": url, "file_path": name}), &["-y"], 0);
    download("page.html");
    assert_eq!(machine.read("page.html"), "<p>Grüße</p>");
    download("page.html.gz");
    assert_eq!(std::fs::read(machine.project.join("page.html.gz")).unwrap(), GZIPPED);

    machine.model.route("/page", [page(&GZIPPED[..20]).header("content-encoding", "gzip")]);
    assert!(download("cut.html").contains("cannot be decompressed"));
    assert!(!machine.project.join("cut.html").exists());
}

#[test]
fn the_main_agent_searches_the_web_once_that_is_allowed() {
    let search = || Reply::call("WebSearch", json!({"query": "hours"}));
    let mut machine = Machine::new(vec![search(), Reply::text("Refused."), search(), Reply::text("Late.")]);
    machine.set("CRUSH_SEARCH_URL", format!("{}/lite", machine.model.origin()));
    machine.model.route("/lite", [page("<a class='result-link' href='https://cafe.invalid/'>Café</a>")]);
    machine.crush(&["run", "go"]);
    assert!(machine.model.routed("/lite").is_empty());
    assert!(machine.model.requests()[0].raw_body.contains("web_search"));
    machine.crush(&["run", "--allow", "web_search", "go"]).exits(0);
    assert_eq!(machine.results(), ["Café\nhttps://cafe.invalid/"]);
}
