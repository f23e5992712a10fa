//! Tests of masking credentials and of putting them back.

use super::*;

const KEY: &str = "sk-0123456789abcdef";

fn masker(known: &[&str]) -> Masker {
    let known: Vec<_> = known.iter().map(|value| Secret::new(*value)).collect();
    Masker::new(&known, &SessionId("session".into()))
}

/// Masks `text`, and writes `#` for each mask.
fn shown(masker: &Masker, text: &str) -> String {
    let masked = masker.mask(text).into_owned();
    masks_in(&masked).fold(masked.clone(), |shown, mask| shown.replace(mask, "#"))
}

#[test]
fn known_credentials_and_passwords_in_urls_are_masked() {
    let private_key = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkq\nhkiG9w0BAQEFAASC\n-----END PRIVATE KEY-----";
    let masker = masker(&[KEY, "Bearer abcdefghijklmnop", "/wJalrXUtnFEMI/K7MDENG", private_key]);
    for (text, expected) in [
        ("A=sk-0123456789abcdef\nB=abcdefghijklmnop", "A=#\nB=#"),
        ("GH=ghp_0123456789abcdefghijABCDEFGHIJ012345, or ghp_yours", "GH=#, or ghp_yours"),
        ("cut sk-0123456789abcd…123456789abcdef, …-0123456789abcdef", "cut #…123456789abcdef, …#"),
        ("/wJalrXUtnFEMI/K7MDENG", "#"),
        ("A=sk-0123\x1b[01;31m\x1b[K456\x1b[m\x1b[K789abcdef", "A=#"),
        ("2|MIIEvQIBADANBgkq\n3|hkiG9w0BAQEFAASC", "2|#\n3|#"),
        ("postgres://me:p@ss@db/x redis://:pw@cache", "postgres://me:#@db/x redis://:#@cache"),
        ("origin https://ghp_0123456789abcdefghij@github.com/a (fetch)", "origin https://#@github.com/a (fetch)"),
        ("https://ghp_0123456789abcdefghij:x-oauth-basic@github.com", "https://#@github.com"),
        ("https://me:sk-0123456789abcdef@host", "https://me:#@host"),
    ] {
        assert_eq!(shown(&masker, text), expected);
    }
}

#[test]
fn private_keys_and_assigned_credentials_are_masked_without_being_known() {
    let line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";
    let key = "-----BEGIN RSA PRIVATE KEY-----\n2|@\n3|@\n-----END RSA PRIVATE KEY-----";
    let in_json = r"-----BEGIN PRIVATE KEY-----\n@\n@\n-----END PRIVATE KEY-----\n";
    for text in [key, in_json, "export A_TOKEN='@'\n//npm/:_authToken=@\naws_secret_access_key = @"] {
        assert_eq!(shown(&masker(&[]), &text.replace('@', line)), text.replace('@', "#"));
    }
    let code = "TOKEN=base64.urlsafe_b64encode(x) API_KEY=$OTHER_API_KEY_1234 MAX_TOKEN = limits.tokens_per_step2";
    assert_eq!(masker(&[]).mask(code), code);
}

#[test]
fn short_values_paths_and_placeholders_stay() {
    let masker = masker(&["development", "/home/me/.ssh/id_ed25519"]);
    for text in [
        "development /home/me/.ssh/id_ed25519",
        "ssh://git@github.com/a http://localhost:3000/@me https://host:8443?to=a@b",
        "postgres://me:${PASSWORD}@db postgres://{user}:{password}@db mysql://%s:%s@db https://me:***@host",
    ] {
        assert_eq!(masker.mask(text), text);
    }
}

#[test]
fn masking_twice_changes_nothing_more() {
    let masker = masker(&[KEY]);
    let text = format!("{KEY} postgres://me:secret@db https://ghp_0123456789abcdefghij@host");
    let once = masker.mask(&text);
    assert_eq!(masker.mask(&once), once);
}

#[test]
fn a_mask_is_put_back_only_in_the_file_that_holds_its_credential() {
    let masker = masker(&[KEY]);
    let file = format!("key = {KEY}\nurl = postgres://me:secret@db\n");
    let masked = masker.mask(&file);

    assert_eq!(masker.unmask(&masked, file.as_bytes()).unwrap(), file);
    assert!(masker.unmask(&masked, b"another file").unwrap_err().contains("not in this file"));
    assert_eq!(masker.unmask(&masked, masked.as_bytes()).unwrap(), masked);
}
