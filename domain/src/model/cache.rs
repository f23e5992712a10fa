//! How long a provider keeps a prompt in its cache, and whether the longer lifetime is worth its price.

/// The usual price of reading from the cache, as a multiple of the input price.
pub(super) const READ_FACTOR: f64 = 0.1;
/// The price of writing to the cache for the short lifetime, as a multiple of the input price.
pub(super) const SHORT_WRITE_FACTOR: f64 = 1.25;

/// The setting `cache-ttl`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum CacheTtl {
    /// The long lifetime is bought only where the session's pauses make it cheaper.
    #[default]
    Auto,
    Short,
    Long,
}

/// The lifetime that one request asks for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Lifetime {
    #[default]
    Short,
    Long,
}

/// The two lifetimes that a vendor sells. Each counts from the start of the last request that used the cache.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CacheTerms {
    pub short_seconds: i64,
    pub long_seconds: i64,
    /// The price of writing for the long lifetime, as a multiple of the input price.
    pub long_write_factor: f64,
}

/// When a request began, in seconds, and how many tokens its prompt had.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PastRequest {
    pub at: i64,
    pub tokens: u64,
}

impl CacheTerms {
    pub fn seconds(self, lifetime: Lifetime) -> i64 {
        match lifetime {
            Lifetime::Short => self.short_seconds,
            Lifetime::Long => self.long_seconds,
        }
    }

    /// Picks the lifetime for the last of a session's `requests`. With `auto`, the session is expected to pause as it
    /// has so far, so the lifetime is the one that would have cost less until now.
    pub fn choose(self, setting: CacheTtl, requests: &[PastRequest]) -> Lifetime {
        let is_long = match setting {
            CacheTtl::Short => false,
            CacheTtl::Long => true,
            CacheTtl::Auto => {
                input_cost(requests, self.long_seconds, self.long_write_factor)
                    < input_cost(requests, self.short_seconds, SHORT_WRITE_FACTOR)
            }
        };
        if is_long { Lifetime::Long } else { Lifetime::Short }
    }
}

/// What the prompts of `requests` would have cost with one lifetime, in tokens at the input price.
fn input_cost(requests: &[PastRequest], seconds: i64, write_factor: f64) -> f64 {
    let mut cost = 0.0;
    let mut previous: Option<PastRequest> = None;
    for &request in requests {
        let cached = match previous {
            // A prompt that is shorter than the one before has been compacted, and so is written anew.
            Some(previous)
                if request.at.saturating_sub(previous.at) <= seconds && previous.tokens <= request.tokens =>
            {
                previous.tokens
            }
            _ => 0,
        };
        cost += cached as f64 * READ_FACTOR + (request.tokens - cached) as f64 * write_factor;
        previous = Some(request);
    }
    cost
}

#[cfg(test)]
mod tests {
    use super::*;

    const TERMS: CacheTerms = CacheTerms { short_seconds: 300, long_seconds: 3600, long_write_factor: 2.0 };

    /// Chooses for a session that grows by 10,000 tokens with each request, after these pauses in minutes.
    fn choice(setting: CacheTtl, pauses: &[i64]) -> Lifetime {
        let mut requests = vec![PastRequest { at: 0, tokens: 10_000 }];
        for pause in pauses {
            let last = requests[requests.len() - 1];
            requests.push(PastRequest { at: last.at + pause * 60, tokens: last.tokens + 10_000 });
        }
        TERMS.choose(setting, &requests)
    }

    #[test]
    fn the_long_lifetime_is_bought_only_for_pauses_that_it_outlasts() {
        assert_eq!(choice(CacheTtl::Auto, &[]), Lifetime::Short);
        assert_eq!(choice(CacheTtl::Auto, &[1, 1, 1, 4]), Lifetime::Short);
        assert_eq!(choice(CacheTtl::Auto, &[1, 1, 1, 20]), Lifetime::Long);
        assert_eq!(choice(CacheTtl::Auto, &[1, 1, 1, 600]), Lifetime::Short);
        assert_eq!(choice(CacheTtl::Auto, &[20, 1, 1, 1, 1, 1]), Lifetime::Short);
    }

    #[test]
    fn the_users_choice_holds() {
        assert_eq!(choice(CacheTtl::Long, &[]), Lifetime::Long);
        assert_eq!(choice(CacheTtl::Short, &[20, 20]), Lifetime::Short);
    }
}
