//! The environment's variables, as `huggingface_hub` reads them.

use std::path::PathBuf;
use std::{env, fs};

use ureq::Proxy;
use ureq::http::Uri;

pub(super) fn endpoint() -> String {
    let chosen = variable("HF_ENDPOINT");
    chosen.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/').into()
}

pub(super) fn offline_switch() -> Option<&'static str> {
    ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"].into_iter().find(|name| is_on(name))
}

pub(super) fn withholds_token() -> bool {
    is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")
}

/// From the environment, or where `hf auth login` keeps it.
pub(super) fn token() -> Option<String> {
    if withholds_token() {
        return None;
    }
    let login = || fs::read_to_string(path("HF_TOKEN_PATH").unwrap_or(home().join("token"))).ok();
    let token = variable("HF_TOKEN").or(variable("HUGGING_FACE_HUB_TOKEN")).or_else(login)?;
    Some(token.trim_start_matches('\u{feff}').trim().to_owned()).filter(|token| !token.is_empty())
}

pub(super) fn cache() -> PathBuf {
    path("HF_HUB_CACHE").or(path("HUGGINGFACE_HUB_CACHE")).unwrap_or(home().join("hub"))
}

fn home() -> PathBuf {
    let caches =
        path("XDG_CACHE_HOME").unwrap_or(env::home_dir().unwrap_or_default().join(".cache"));
    path("HF_HOME").unwrap_or(caches.join("huggingface"))
}

/// With `~` and `$NAME` expanded, which no shell has done for a Dockerfile's or a service's value.
fn path(name: &str) -> Option<PathBuf> {
    let home = || env::home_dir()?.into_os_string().into_string().ok();
    let value = env::var_os(name).filter(|value| !value.is_empty())?;
    let expand = |text| shellexpand::full_with_context_no_errors(text, home, variable).into_owned();
    Some(value.to_str().map(expand).map_or(value.clone().into(), PathBuf::from))
}

/// ureq's own choice takes no heed of the URL's scheme, and goes past a proxy that it cannot parse.
pub(super) fn proxy(url: &Uri) -> Result<Option<Proxy>, String> {
    choose_proxy(url, variable)
}

fn choose_proxy(
    url: &Uri,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Proxy>, String> {
    let setting = |scheme: &str| {
        let name = format!("{scheme}_proxy");
        [name.clone(), name.to_uppercase()]
            .into_iter()
            .find_map(|name| Some((variable(&name)?, name)))
    };
    let host =
        format!(".{}", url.host().unwrap_or_default().trim_matches(['[', ']'])).to_lowercase();
    let port = url.port_u16().unwrap_or(if url.scheme_str() == Some("https") { 443 } else { 80 });
    let is_exempt = |entry: &str| {
        let domain = format!(".{}", entry.trim_start_matches(['*', '.'])).to_lowercase();
        entry == "*" || host.ends_with(&domain) || format!("{host}:{port}").ends_with(&domain)
    };
    if setting("no").is_some_and(|(list, _)| list.split(',').map(str::trim).any(is_exempt)) {
        return Ok(None);
    }
    // The value is not quoted, since it can hold a password.
    let open = |(value, name): (String, String)| {
        Proxy::new(value.trim()).map_err(|_| format!("{name} is not a proxy's URL"))
    };
    url.scheme_str().and_then(setting).or_else(|| setting("all")).map(open).transpose()
}

fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| ["1", "on", "true", "yes"].contains(&&*value.to_lowercase()))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(settings: &[(&str, &str)]) -> Result<Option<String>, String> {
        let variable = |name: &str| Some(settings.iter().find(|at| at.0 == name)?.1.to_owned());
        let proxy = choose_proxy(&Uri::from_static("https://files.hub.test/a"), variable)?;
        Ok(proxy.map(|proxy| proxy.host().into()))
    }

    #[test]
    fn the_proxy_is_that_of_the_scheme_unless_the_domain_is_exempt() {
        let [plain, secure, all] = [("HTTP_PROXY", "a"), ("HTTPS_PROXY", "b"), ("ALL_PROXY", "c")];
        assert_eq!(chosen(&[plain]), Ok(None));
        assert_eq!(chosen(&[plain, all]), Ok(Some("c".into())));
        assert_eq!(chosen(&[plain, secure, all]), Ok(Some("b".into())));
        assert_eq!(chosen(&[secure, ("https_proxy", "socks5h://d:1")]), Ok(Some("d".into())));
        for list in ["*", "x, hub.test", ".HUB.test", "*.hub.test", "files.hub.test:443"] {
            assert_eq!(chosen(&[secure, ("no_proxy", list)]), Ok(None), "{list}");
        }
        for list in ["ub.test", "files.hub", "hub.test:80", ","] {
            assert_eq!(chosen(&[secure, ("NO_PROXY", list)]), Ok(Some("b".into())), "{list}");
        }
        let unusable = chosen(&[("HTTPS_PROXY", "ftp://me:secret@b")]);
        assert_eq!(unusable, Err("HTTPS_PROXY is not a proxy's URL".into()));
    }
}
