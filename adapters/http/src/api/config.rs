//! A workspace's config, providers and models.

use crush_domain::failure::Failure;
use crush_domain::json::word;
use crush_domain::model::{Model, ModelRef, Slot, provider};
use crush_ports::config::{Edit, Scope};
use crush_ports::protocol::{Command, ModelView};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{is_zero, required};
use crate::error::ApiError;
use crate::routing::{ApiResult, Json, RequestContext, RouteTable};
use crate::workspace::hosted::HostedWorkspace;

pub(crate) fn add_routes(table: &mut RouteTable) {
    table.add("GET ~/config", "Get the merged config, with secrets masked", get);
    table.add("GET ~/providers", "List the known providers", providers);
    table.add("POST ~/config/set", "Save a setting", set);
    table.add("POST ~/config/remove", "Remove a saved setting", remove);
    table.add("POST ~/config/model", "Save and use a model", model);
    table.add("POST ~/config/compact", "Save whether the interface is compact", compact);
    table.add("POST ~/config/provider-key", "Save a provider's key or token", key);
    table.add("POST ~/config/refresh-oauth", "Renew a provider's token", renew);
}

/// A model as `providers.<id>.models` in crush.json describes it.
#[derive(Serialize, JsonSchema)]
pub(crate) struct CatalogModel(#[schemars(with = "Map<String, Value>")] pub Model);

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct SelectedModel {
    model: String,
    provider: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<String>,
    #[serde(skip_serializing_if = "is_zero")]
    think: bool,
}

impl From<ModelRef> for SelectedModel {
    fn from(ModelRef { provider, model }: ModelRef) -> Self {
        Self { model, provider, ..Self::default() }
    }
}

impl From<&ModelView> for SelectedModel {
    fn from(view: &ModelView) -> Self {
        let named = ModelRef::new(&view.provider, &view.model.id).into();
        Self { reasoning_effort: view.reasoning.effort.clone(), think: view.reasoning.think, ..named }
    }
}

#[derive(Serialize, JsonSchema)]
struct Provider {
    id: String,
    name: String,
    #[serde(rename = "type")]
    kind: String,
    default_large_model_id: String,
    default_small_model_id: String,
    models: Vec<CatalogModel>,
}

impl From<provider::Provider> for Provider {
    fn from(it: provider::Provider) -> Self {
        Self {
            id: it.id,
            name: it.name,
            kind: word(it.kind),
            default_large_model_id: it.default_large.unwrap_or_default(),
            default_small_model_id: it.default_small.unwrap_or_default(),
            models: it.models.into_iter().map(CatalogModel).collect(),
        }
    }
}

/// The config as it is written, with the providers and the models that are in fact in use.
pub(crate) async fn document(space: &HostedWorkspace) -> Result<Map<String, Value>, Failure> {
    let (mut config, view) = (space.api().config(), space.view().await?);
    for provider in space.connection().models().await?.providers {
        let entry = &mut config["providers"][&provider.id];
        let Provider { id, name, kind, models, .. } = provider.into();
        (entry["id"], entry["name"], entry["type"], entry["models"]) =
            (id.into(), name.into(), kind.into(), json!(models));
    }
    let chosen =
        [("large", view.model.as_ref().ok().map(SelectedModel::from)), ("small", view.small_model.map(Into::into))];
    for (slot, model) in chosen {
        for (key, value) in json!(model).as_object().into_iter().flatten() {
            config["models"][slot][key] = value.clone();
        }
    }
    config["options"]["data_directory"] = space.hosted.data_dir().to_string_lossy().into();
    config["options"]["tui"]["compact_mode"] = view.preferences.compact.into();
    Ok(if let Value::Object(config) = config { config } else { Map::new() })
}

async fn get(call: RequestContext, (): ()) -> ApiResult<Json<Map<String, Value>>> {
    Ok(Json(document(&*call.space()?).await?))
}

pub(crate) async fn all_providers(space: &HostedWorkspace) -> Result<Vec<provider::Provider>, Failure> {
    Ok([space.connection().models().await?.providers, space.connection().keyless_providers().await?].concat())
}

async fn providers(call: RequestContext, (): ()) -> ApiResult<Json<Vec<Provider>>> {
    Ok(Json(all_providers(&*call.space()?).await?.into_iter().map(Provider::from).collect()))
}

/// 0 for the user's file of saved settings, 1 for the one in the project's data directory.
#[derive(Default, Deserialize, JsonSchema)]
struct ScopeNumber(u8);

async fn save(call: &RequestContext, ScopeNumber(scope): ScopeNumber, edit: Edit) -> ApiResult<()> {
    let space = call.space()?;
    let scope = *[Scope::Global, Scope::Workspace]
        .get(usize::from(scope))
        .ok_or_else(|| ApiError::invalid("scope must be 0 or 1"))?;
    space.api().edit_config(scope, edit).await?;
    space.mirror.announce_config(&space.id);
    Ok(())
}

fn setting(key: &str, value: Value) -> Edit {
    // A name that holds a dot has it escaped.
    let path = key.replace(r"\.", "\0").split('.').map(|name| name.replace('\0', ".")).collect();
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

async fn set(call: RequestContext, Json(Setting { scope, key, value }): Json<Setting>) -> ApiResult<()> {
    save(&call, scope, setting(&key, value)).await
}

#[derive(Deserialize, JsonSchema)]
struct Removal {
    #[serde(default)]
    scope: ScopeNumber,
    key: String,
}

async fn remove(call: RequestContext, Json(Removal { scope, key }): Json<Removal>) -> ApiResult<()> {
    save(&call, scope, setting(&key, Value::Null)).await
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

async fn model(
    call: RequestContext,
    Json(ModelChoice { scope, model_type: slot, model }): Json<ModelChoice>,
) -> ApiResult<()> {
    let (space, value) = (call.space()?, Value::from(model));
    let model = ModelRef::deserialize(&value).map_err(|_| ApiError::invalid("model needs a provider and a model"))?;
    let select = || space.command(Command::SelectModel { slot, model: model.clone(), session: None, remember: false });
    // Before, so that an unknown one is not saved, and after, since a file of the project's may name another.
    select().await?;
    save(&call, scope, setting(&format!("models.{}", word(slot)), value)).await?;
    Ok(select().await?)
}

#[derive(Deserialize, JsonSchema)]
struct Compact {
    #[serde(default)]
    scope: ScopeNumber,
    enabled: bool,
}

async fn compact(call: RequestContext, Json(Compact { scope, enabled }): Json<Compact>) -> ApiResult<()> {
    save(&call, scope, setting("options.tui.compact_mode", enabled.into())).await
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

async fn key(
    call: RequestContext,
    Json(ProviderKey { scope, provider_id, kind, api_key }): Json<ProviderKey>,
) -> ApiResult<()> {
    let (key, oauth) = match kind {
        KeyKind::String => (&api_key, None),
        KeyKind::Oauth => (&api_key["access_token"], Some(api_key.clone())),
    };
    let key = key.as_str().map(str::trim).filter(|key| !key.is_empty() && !key.contains(char::is_control));
    let key = key.ok_or_else(|| ApiError::invalid("api_key is not a key of that kind"))?.to_owned();
    save(&call, scope, Edit::Key { provider: required("provider_id", provider_id)?, key, oauth }).await
}

#[derive(Deserialize, JsonSchema)]
struct Renewal {
    provider_id: String,
}

async fn renew(call: RequestContext, Json(Renewal { provider_id: provider }): Json<Renewal>) -> ApiResult<()> {
    let space = call.space()?;
    if space.connection().models().await?.providers.iter().all(|known| known.id != provider) {
        return Err(ApiError::missing(format!("no provider {provider:?} is set up")));
    }
    Ok(space.api().renew_key(&provider).await?)
}
