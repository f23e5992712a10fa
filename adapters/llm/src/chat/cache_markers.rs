//! Which Chat Completions servers are sent Anthropic's cache markers, and where each looks for them.

use crush_domain::model::family;
use crush_domain::model::provider::ProviderType;
use crush_ports::model::ModelRequest;

use crate::body::CacheControl;

/// The cache marker of a request, and where it goes.
#[derive(Clone, Copy)]
pub(super) struct CacheMarker {
    pub control: CacheControl,
    provider_type: ProviderType,
}

impl CacheMarker {
    /// The marker is no part of this API, so a server gets it only if it is known to take it.
    pub(super) fn for_request(request: &ModelRequest<'_>) -> Option<Self> {
        let provider_type = request.endpoint.kind;
        let is_known_to_take_it = match provider_type {
            ProviderType::Openrouter | ProviderType::Vercel => true,
            ProviderType::Litellm => family::needs_cache_markers(&request.model.id),
            _ => false,
        };
        if !is_known_to_take_it && !request.endpoint.takes_cache_markers {
            return None;
        }
        Some(Self { control: CacheControl::for_request(request)?, provider_type })
    }

    /// Whether the marker goes on the last text of a message with this role, as opposed to the message itself.
    pub(super) fn goes_on_text(self, role: &str) -> bool {
        match self.provider_type {
            ProviderType::Vercel => false,
            ProviderType::Openrouter => role != "assistant",
            // Anthropic wants a result's marker on the result itself, and other gateways do not move it there.
            _ => matches!(role, "system" | "user"),
        }
    }
}
