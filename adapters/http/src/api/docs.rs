//! The routes that describe the REST API: a page for people, and OpenAPI for programs.

use serde_json::Value;

use super::openapi;
use crate::error::ApiResult;
use crate::routing::{HtmlPage, Json, Operation, RequestContext, RouteTable};

pub(super) fn add_routes(table: &mut RouteTable) {
    table.add("GET /v1/docs/", "List the routes on a page", get_page);
    table.add("GET /v1/docs/index.html", "The same page", get_page);
    table.add("GET /v1/docs/doc.json", "Get this description", get_openapi);
    table.add("GET /v1/openapi.json", "The same description", get_openapi);
}

async fn get_openapi(context: RequestContext, _: ()) -> ApiResult<Json<Value>> {
    Ok(Json(openapi::describe(context.operations(), &context.build().version)))
}

/// The page needs no HTML escaping, because all of its text comes from the table of routes.
async fn get_page(context: RequestContext, _: ()) -> ApiResult<HtmlPage> {
    let mut rows = String::new();
    for Operation { method, path, summary, .. } in context.operations() {
        rows += &format!("<tr><td>{method}<td><code>{path}</code><td>{summary}\n");
    }
    Ok(HtmlPage(format!(
        "<!doctype html><html lang=en><meta charset=utf-8><title>crush-rs API</title>\n\
         <style>body{{font:15px system-ui;margin:2em;color-scheme:light dark}}td{{padding:.2em 1em .2em 0}}</style>\n\
         <h1>crush-rs API</h1><p>The <a href=\"doc.json\">OpenAPI description</a> has every body and event.\n\
         <table>\n{rows}</table>\n"
    )))
}
