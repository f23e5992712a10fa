//! Tools that are named to a model and not described, until it asks for them.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::session::message::Message;
use crate::text;
use crate::tool::builtin;

/// MCP tools whose descriptions and schemas total less are all described.
pub const MCP_BUDGET_BYTES: usize = 4096;
const INDEX_BYTES: usize = 4000;
const MAX_NAMED: usize = 20;
const MAX_FOUND: usize = 5;

#[derive(Debug, Clone, Copy)]
pub struct Deferred<'a> {
    pub name: &'a str,
    pub description: &'a str,
    /// Empty for a built-in tool.
    pub server: &'a str,
}

/// A line for each server, with what its names share written once. Those with many names give way first.
pub fn index(deferred: &[Deferred<'_>]) -> String {
    let mut groups: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for Deferred { name, server, .. } in deferred {
        let prefix = format!("{}{server}_", builtin::MCP_PREFIX);
        let (heading, rest) = name.strip_prefix(&prefix).map_or((String::new(), *name), |rest| (prefix + "*: ", rest));
        groups.entry(heading).or_default().push(rest);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, names)| names.len());
    let (mut room, mut lines) = (INDEX_BYTES, Vec::new());
    for ((heading, names), left) in groups.iter().zip((1..=groups.len()).rev()) {
        let mut used = heading.len();
        let fits = |name: &&&str| {
            used += name.len() + 1;
            used <= room / left
        };
        let shown = names.iter().take_while(fits).count();
        let more = if shown < names.len() { format!(" and {} more", names.len() - shown) } else { String::new() };
        let line = format!("{heading}{}{more}", names[..shown].join(" "));
        room = room.saturating_sub(line.len());
        lines.push(line);
    }
    lines.join("\n")
}

/// The tools that `query` names, or else those that best match its words.
pub fn search<'a>(query: &str, deferred: &[Deferred<'a>]) -> Vec<Deferred<'a>> {
    let query = text::head(query, 2000).to_lowercase();
    let typed: Vec<_> = query.split(|c: char| c.is_whitespace() || ",:;\"'".contains(c)).collect();
    let is_named = |tool: &&Deferred<'_>| {
        let name = tool.name.to_lowercase();
        let own = name.strip_prefix(&format!("{}{}_", builtin::MCP_PREFIX, tool.server.to_lowercase()));
        typed.contains(&&*name) || own.is_some_and(|own| own.contains(['_', '-']) && typed.contains(&own))
    };
    let named: Vec<_> = deferred.iter().filter(is_named).take(MAX_NAMED).copied().collect();
    if !named.is_empty() {
        return named;
    }

    let texts: Vec<_> = deferred.iter().map(|tool| [tool.name, tool.description].map(str::to_lowercase)).collect();
    let mut scores = vec![0.0; deferred.len()];
    for word in query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let stem = word.strip_suffix('s').filter(|stem| stem.len() > 3).unwrap_or(word);
        let weight = |[name, about]: &[String; 2]| 2 * u8::from(name.contains(stem)) + u8::from(about.contains(stem));
        let weights: Vec<_> = texts.iter().map(weight).collect();
        // A word that few tools have says more.
        let rarity = 1.0 / weights.iter().filter(|&&weight| weight > 0).count().max(1) as f64;
        scores.iter_mut().zip(weights).for_each(|(score, weight)| *score += f64::from(weight) * rarity);
    }
    let mut ranked: Vec<_> = scores.into_iter().zip(deferred).filter(|(score, _)| *score > 0.0).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.into_iter().take(MAX_FOUND).map(|(_, tool)| *tool).collect()
}

/// The tools that are described from this message on: those that a search found, and one whose call failed.
pub fn loaded_by(message: &Message) -> Vec<String> {
    let mut names = Vec::new();
    for result in message.tool_results() {
        if result.name == builtin::SEARCH {
            let metadata: Value = serde_json::from_str(&result.metadata).unwrap_or_default();
            names.extend(serde_json::from_value::<Vec<String>>(metadata["tools"].clone()).unwrap_or_default());
        } else if result.is_error {
            names.push(result.name.clone());
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOOLS: [Deferred<'_>; 4] = [
        Deferred { name: "download", description: "Save a URL to a file.", server: "" },
        Deferred { name: "mcp_hub_create_issue", description: "Open a ticket in a repository.", server: "hub" },
        Deferred { name: "mcp_hub_list_issues", description: "List a repository's tickets.", server: "hub" },
        Deferred { name: "mcp_hub_search", description: "Search a repository.", server: "hub" },
    ];

    fn found(query: &str) -> Vec<&'static str> {
        search(query, &TOOLS).iter().map(|tool| tool.name).collect()
    }

    #[test]
    fn names_are_taken_as_they_are_and_words_are_ranked() {
        assert_eq!(found("select:Download,list_issues"), ["download", "mcp_hub_list_issues"]);
        assert_eq!(found("create repository tickets")[0], "mcp_hub_create_issue");
        assert_eq!(found("search issues").len(), 3);
        assert_eq!(found("weather"), [""; 0]);
    }

    #[test]
    fn the_index_is_bounded_and_a_large_server_crowds_out_no_other() {
        assert_eq!(index(&TOOLS), "download\nmcp_hub_*: create_issue list_issues search");
        let names: Vec<_> = (0..5000).map(|n| format!("mcp_big_tool_{n}")).collect();
        let many = names.iter().map(|name| Deferred { name, description: "", server: "big" });
        let index = index(&many.chain(TOOLS).collect::<Vec<_>>());
        assert!(index.len() < INDEX_BYTES + 30 && index.contains("search\n") && index.ends_with(" more"));
    }
}
