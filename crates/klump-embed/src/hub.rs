//! Files from the Hugging Face hub, kept in the cache that its own clients use.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use klump::Run;
use ureq::config::RedirectAuthHeaders;
use ureq::http::{Method, Request, Response};
use ureq::tls::{RootCerts, TlsConfig};

use crate::{Error, Result};

/// The seconds for which the hub may be silent, unless `HF_HUB_DOWNLOAD_TIMEOUT` says otherwise.
const PATIENCE: f64 = 30.0;
const POLL_INTERVAL: Duration = Duration::from_millis(50);
const CHUNK_BYTES: usize = 1 << 18;

/// One commit of a model on the hub.
pub(crate) struct Snapshot {
    pub name: String,
    pub commit: String,
    /// The model's folder in the cache.
    pub cache: PathBuf,
}

impl Snapshot {
    /// Without a `commit`, takes the one in the cache, so that the network is needed only once.
    pub fn new(name: String, commit: Option<&str>, run: &Run) -> Result<Self> {
        let no_home = || Error::about(&name, "has no folder to be kept in; set HF_HOME");
        let cache =
            cache().ok_or_else(no_home)?.join(format!("models--{}", name.replace('/', "--")));
        let head = cache.join("refs/main");
        let known = commit.map(str::to_owned).or_else(|| std::fs::read_to_string(&head).ok());
        if let Some(commit) = known.filter(|commit| is_commit(commit)) {
            return Ok(Self { name, commit, cache });
        }
        let main = Self { name, commit: "main".to_owned(), cache };
        let response = main.request(Method::HEAD, "config.json", run)?;
        let commit = response.as_ref().and_then(|response| header(response, "x-repo-commit"));
        let commit = commit.filter(|commit| is_commit(commit)).ok_or_else(|| main.not_found())?;
        store(&head, commit.as_bytes())?;
        Ok(Self { commit: commit.to_owned(), ..main })
    }

    /// Where the cache has `file`, once it is downloaded. `None` if the model has no such file.
    pub fn fetch(&self, file: &str, run: &Run) -> Result<Option<PathBuf>> {
        let [path, absence] = ["snapshots", ".no_exist"]
            .map(|folder| self.cache.join(folder).join(&self.commit).join(file));
        if !path.exists() && !absence.exists() {
            match self.request(Method::GET, file, run)? {
                Some(response) => store(&path, response.body())?,
                None => store(&absence, &[])?,
            }
        }
        Ok(path.exists().then_some(path))
    }

    /// The whole response, or `None` for a file that is not there.
    fn request(&self, method: Method, file: &str, run: &Run) -> Result<Option<Response<Vec<u8>>>> {
        let refuse = |problem: String| Err(Error::about(&self.name, problem));
        let is_on = |value: String| ["1", "ON", "YES", "TRUE"].contains(&&*value.to_uppercase());
        if variable("HF_HUB_OFFLINE").is_some_and(is_on) {
            return refuse(format!(
                "has no {file} in {}, and HF_HUB_OFFLINE is set; unset it, or name a folder that holds the model",
                self.cache.display()
            ));
        }
        let hub = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
        let (hub, Self { name, commit, .. }) = (hub.trim_end_matches('/'), self);
        let mut request =
            Request::builder().method(method).uri(format!("{hub}/{name}/resolve/{commit}/{file}"));
        if let Some(token) = variable("HF_TOKEN") {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        match receive(request, run)? {
            Ok(response) => Ok(Some(response)),
            Err(ureq::Error::StatusCode(404)) => Ok(None),
            // The hub does not tell a private model from one that does not exist.
            Err(ureq::Error::StatusCode(401 | 403)) => Err(self.not_found()),
            Err(cause) => refuse(format!(
                "could not be downloaded from {hub} ({cause}); try again, or name a folder that holds the model"
            )),
        }
    }

    fn not_found(&self) -> Error {
        let problem = "is neither a folder nor a model on the Hugging Face hub; check the name, \
                       and set HF_TOKEN for a private model";
        Error::about(&self.name, problem)
    }
}

/// What a download hands on.
enum Part {
    Head(Response<Vec<u8>>),
    Bytes(Vec<u8>),
    End(Result<(), ureq::Error>),
}

/// Makes a request on a thread of its own, since a silent connection must not hold up Ctrl-C.
fn receive(
    request: ureq::http::request::Builder,
    run: &Run,
) -> Result<Result<Response<Vec<u8>>, ureq::Error>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let end = download(request, |part| sender.send(part).is_ok());
        drop(sender.send(Part::End(end)));
    });
    let patience = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse().ok());
    let (mut response, mut heard) = (Response::default(), Instant::now());
    loop {
        run.check()?;
        match receiver.recv_timeout(POLL_INTERVAL) {
            Ok(Part::Head(head)) => response = head,
            Ok(Part::Bytes(bytes)) => response.body_mut().extend(bytes),
            Ok(Part::End(end)) => return Ok(end.map(|()| response)),
            Err(RecvTimeoutError::Timeout)
                if heard.elapsed().as_secs_f64() < patience.unwrap_or(PATIENCE) =>
            {
                continue;
            }
            Err(_) => return Ok(Err(ureq::Error::Timeout(ureq::Timeout::RecvResponse))),
        }
        heard = Instant::now();
        let length = header(&response, "content-length").and_then(|length| length.parse().ok());
        run.report("downloading", response.body().len(), length.unwrap_or(0), None);
    }
}

/// Goes on for as long as `send` says that its parts are wanted.
fn download(
    request: ureq::http::request::Builder,
    send: impl Fn(Part) -> bool,
) -> Result<(), ureq::Error> {
    #[allow(deprecated, reason = "its post-quantum successor takes far longer to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    // The system's certificates, which include those of a company's proxy.
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider);
    let agent = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("klump/", env!("CARGO_PKG_VERSION")))
        .redirect_auth_headers(RedirectAuthHeaders::SameHost);
    let (head, body) = agent.build().new_agent().run(request.body(())?)?.into_parts();
    let (mut part, mut reader) =
        (Part::Head(Response::from_parts(head, Vec::new())), body.into_reader());
    while send(part) {
        let mut bytes = vec![0; CHUNK_BYTES];
        match reader.read(&mut bytes)? {
            0 => break,
            count => bytes.truncate(count),
        }
        part = Part::Bytes(bytes);
    }
    Ok(())
}

fn header<'a>(response: &'a Response<Vec<u8>>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn is_commit(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn cache() -> Option<PathBuf> {
    let folder = |name| variable(name).map(PathBuf::from);
    let caches = folder("XDG_CACHE_HOME").or(std::env::home_dir().map(|home| home.join(".cache")));
    let home = folder("HF_HOME").or(caches.map(|caches| caches.join("huggingface")));
    folder("HF_HUB_CACHE").or(home.map(|home| home.join("hub")))
}

fn store(path: &Path, bytes: &[u8]) -> klump::Result<()> {
    let folder = path.parent().expect("a file of the cache is in a folder");
    std::fs::create_dir_all(folder)
        .map_err(|source| klump::Error::Io { path: folder.into(), source })?;
    klump::write_atomically(path, |file| file.write_all(bytes))
}
