//! Routes a request to its handler.
//!
//! A handler is an `async fn(RequestContext, Body) -> ApiResult<Response>`. The types of its body and its response say
//! how they are decoded and encoded, and also supply the route's entry in the OpenAPI description.

mod body;
mod context;
mod lenient_json;
mod operation;
mod table;

pub(crate) use self::body::{Accepted, EventsResponse, HtmlPage, InternalJson, Json};
pub(crate) use self::context::{RequestContext, parse_client_id};
pub(crate) use self::operation::Operation;
pub(crate) use self::table::RouteTable;
