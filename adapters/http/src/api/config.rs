//! The routes that read and change a workspace's config, including its providers, keys and models.

use crush_domain::failure::Failure;
use crush_domain::json::word;
use crush_domain::model::{ModelRef, Slot};
use crush_ports::config::{Edit, Scope};
use crush_ports::protocol::Command;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::error::{ApiError, ApiResult};
use crate::payload::model::{Provider, SelectedModel};
use crate::routing::{Json, RequestContext, RouteTable};
use crate::workspace::EngineHandle;

pub(super) fn add_routes(table: &mut RouteTable) {
    table.add("GET ~/config", "Get the merged config, with secrets masked", get_config);
    table.add("GET ~/providers", "List the known providers", list_providers);
    table.add("POST ~/config/set", "Save a setting", save_setting);
    table.add("POST ~/config/remove", "Remove a saved setting", remove_setting);
    table.add("POST ~/config/model", "Save and use a model", save_model);
    table.add("POST ~/config/compact", "Save whether the interface is compact", save_compact_mode);
    table.add("POST ~/config/provider-key", "Save a provider's key or token", save_provider_key);
    table.add("POST ~/config/refresh-oauth", "Renew a provider's token", renew_token);
}

/// The config as the files spell it, overlaid with the providers, models and options that are in fact in use.
pub(super) async fn effective_config(engine: &EngineHandle) -> Result<Map<String, Value>, Failure> {
    let mut config = engine.rest_api().config();
    let view = engine.view().await?;
    for provider in engine.usable_providers().await? {
        let provider = Provider::from(provider);
        let entry = &mut config["providers"][&provider.id];
        entry["id"] = provider.id.into();
        entry["name"] = provider.name.into();
        entry["type"] = provider.kind.into();
        entry["models"] = json!(provider.models);
    }
    if let Ok(large) = &view.model {
        overlay_model(&mut config, "large", large.into());
    }
    if let Some(small) = view.small_model {
        overlay_model(&mut config, "small", small.into());
    }
    config["options"]["data_directory"] = engine.data_dir().to_string_lossy().into();
    config["options"]["tui"]["compact_mode"] = view.preferences.compact.into();
    match config {
        Value::Object(fields) => Ok(fields),
        _ => Ok(Map::new()),
    }
}

/// Writes the model's fields into `models.<slot>`, and keeps the other fields that are there.
fn overlay_model(config: &mut Value, slot: &str, model: SelectedModel) {
    let Value::Object(fields) = json!(model) else { return };
    for (key, value) in fields {
        config["models"][slot][key] = value;
    }
}

async fn get_config(context: RequestContext, _: ()) -> ApiResult<Json<Map<String, Value>>> {
    let engine = context.engine()?;
    Ok(Json(effective_config(&engine).await?))
}

async fn list_providers(context: RequestContext, _: ()) -> ApiResult<Json<Vec<Provider>>> {
    let providers = context.engine()?.all_providers().await?;
    Ok(Json(providers.into_iter().map(Provider::from).collect()))
}

/// 0 for the user's file of saved settings, 1 for the one in the project's data directory.
#[derive(Default, Deserialize, JsonSchema)]
struct ScopeNumber(u8);

/// Saves an edit in the file that `scope` names, and tells the workspace's clients.
async fn save(context: &RequestContext, scope: ScopeNumber, edit: Edit) -> ApiResult<()> {
    let workspace = context.workspace()?;
    let scope = match scope.0 {
        0 => Scope::Global,
        1 => Scope::Workspace,
        _ => return Err(ApiError::bad_request("scope must be 0 or 1")),
    };
    workspace.engine.rest_api().edit_config(scope, edit).await?;
    workspace.broadcaster.publish_config_changed(&workspace.id);
    Ok(())
}

/// The edit that sets a key such as `options.debug`. A dot that belongs to a name is written `\.`.
fn set_key(dotted_key: &str, value: Value) -> Edit {
    let path = dotted_key.replace(r"\.", "\0").split('.').map(|name| name.replace('\0', ".")).collect();
    Edit::Set { path, value }
}

#[derive(Deserialize, JsonSchema)]
struct Setting {
    #[serde(default)]
    scope: ScopeNumber,
    /// With dots, such as `options.debug`.
    key: String,
    value: Value,
}

async fn save_setting(context: RequestContext, Json(body): Json<Setting>) -> ApiResult<()> {
    save(&context, body.scope, set_key(&body.key, body.value)).await
}

#[derive(Deserialize, JsonSchema)]
struct Removal {
    #[serde(default)]
    scope: ScopeNumber,
    key: String,
}

async fn remove_setting(context: RequestContext, Json(body): Json<Removal>) -> ApiResult<()> {
    save(&context, body.scope, set_key(&body.key, Value::Null)).await
}

#[derive(Deserialize, JsonSchema)]
struct ModelChoice {
    #[serde(default)]
    scope: ScopeNumber,
    /// `large` or `small`.
    #[schemars(with = "String")]
    model_type: Slot,
    /// As `models.large` in crush.json.
    model: Map<String, Value>,
}

async fn save_model(context: RequestContext, Json(body): Json<ModelChoice>) -> ApiResult<()> {
    let engine = context.engine()?;
    let slot = body.model_type;
    let value = Value::Object(body.model);
    let model =
        ModelRef::deserialize(&value).map_err(|_| ApiError::bad_request("model needs a provider and a model"))?;
    let select = Command::SelectModel { slot, model, session: None, remember: false };
    // The model is selected first, so that an unknown model is refused and never saved.
    engine.command(select.clone()).await?;
    save(&context, body.scope, set_key(&format!("models.{}", word(slot)), value)).await?;
    // Saving reloads the config, in which one of the project's files may name another model.
    Ok(engine.command(select).await?)
}

#[derive(Deserialize, JsonSchema)]
struct Compact {
    #[serde(default)]
    scope: ScopeNumber,
    enabled: bool,
}

async fn save_compact_mode(context: RequestContext, Json(body): Json<Compact>) -> ApiResult<()> {
    save(&context, body.scope, set_key("options.tui.compact_mode", body.enabled.into())).await
}

#[derive(Deserialize, JsonSchema)]
struct ProviderKey {
    #[serde(default)]
    scope: ScopeNumber,
    provider_id: String,
    #[serde(default)]
    kind: KeyKind,
    /// A string, or a token with `access_token`, `refresh_token`, `expires_in` and `expires_at`.
    api_key: Value,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum KeyKind {
    #[default]
    String,
    Oauth,
}

async fn save_provider_key(context: RequestContext, Json(body): Json<ProviderKey>) -> ApiResult<()> {
    let (key, oauth) = match body.kind {
        KeyKind::String => (&body.api_key, None),
        KeyKind::Oauth => (&body.api_key["access_token"], Some(body.api_key.clone())),
    };
    let key = key.as_str().unwrap_or_default().trim();
    if key.is_empty() || key.contains(char::is_control) {
        return Err(ApiError::bad_request("api_key is not a key of that kind"));
    }
    if body.provider_id.is_empty() {
        return Err(ApiError::required("provider_id"));
    }
    save(&context, body.scope, Edit::Key { provider: body.provider_id, key: key.to_owned(), oauth }).await
}

#[derive(Deserialize, JsonSchema)]
struct Renewal {
    provider_id: String,
}

async fn renew_token(context: RequestContext, Json(body): Json<Renewal>) -> ApiResult<()> {
    let engine = context.engine()?;
    let id = body.provider_id;
    let providers = engine.usable_providers().await?;
    if !providers.iter().any(|provider| provider.id == id) {
        return Err(ApiError::not_found(format!("no provider {id:?} is set up")));
    }
    Ok(engine.rest_api().renew_key(&id).await?)
}
