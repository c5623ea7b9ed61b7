//! Network faults, made by Toxiproxy on the links between the services.

use std::fmt;
use std::time::Duration;

use anyhow::Context;
use reqwest::{Client, RequestBuilder};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{json, succeed};

/// A link has at most one toxic, always under this name. Two on one stream can crash Toxiproxy.
const TOXIC: &str = "fault";

/// A connection between two services, named after the one that is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Link {
    /// From booking to payment.
    Payment,
    /// From payment to the PSP.
    Psp,
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Payment => "payment",
            Self::Psp => "psp",
        })
    }
}

/// What a faulty link does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The work is done at once, and the reply arrives this many milliseconds late.
    LateReplies(u32),
    /// The request arrives this many milliseconds late, even if its sender has given up.
    LateRequests(u32),
    /// The work is done, and the reply never arrives.
    LostReplies,
    /// The request never arrives.
    LostRequests,
    /// The work is done, and the connection is reset in place of the reply.
    Reset,
    /// Connections are refused.
    Refused,
}

impl Effect {
    /// `None` for the one effect that is not a toxic.
    fn toxic(self) -> Option<Value> {
        let (kind, stream, attributes) = match self {
            Self::LateReplies(ms) => ("latency", "downstream", json!({ "latency": ms })),
            Self::LateRequests(ms) => ("latency", "upstream", json!({ "latency": ms })),
            Self::LostReplies => ("timeout", "downstream", json!({ "timeout": 0 })),
            Self::LostRequests => ("timeout", "upstream", json!({ "timeout": 0 })),
            Self::Reset => ("reset_peer", "downstream", json!({ "timeout": 0 })),
            Self::Refused => return None,
        };
        Some(json!({ "name": TOXIC, "type": kind, "stream": stream, "attributes": attributes }))
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::LateReplies(ms) => write!(f, "delays replies by {} s", f64::from(ms) / 1e3),
            Self::LateRequests(ms) => write!(f, "delays requests by {} s", f64::from(ms) / 1e3),
            Self::LostReplies => f.write_str("loses replies"),
            Self::LostRequests => f.write_str("loses requests"),
            Self::Reset => f.write_str("resets connections"),
            Self::Refused => f.write_str("refuses connections"),
        }
    }
}

/// Toxiproxy's control API. A `link` is a [`Link`], or the name of any other proxy.
pub struct Toxiproxy<'a> {
    pub(super) http: &'a Client,
    pub(super) url: &'a str,
}

impl Toxiproxy<'_> {
    /// Switches a fault on.
    pub async fn start(&self, link: impl fmt::Display, effect: Effect) -> anyhow::Result<()> {
        let proxy = self.proxy(link);
        control(match effect.toxic() {
            Some(toxic) => self.http.post(format!("{proxy}/toxics")).json(&toxic),
            None => self.http.patch(proxy).json(&json!({ "enabled": false })),
        })
        .await
    }

    /// Switches it off again. Whatever it was delaying arrives at once.
    pub async fn end(&self, link: impl fmt::Display, effect: Effect) -> anyhow::Result<()> {
        let proxy = self.proxy(link);
        control(match effect.toxic() {
            Some(_) => self.http.delete(format!("{proxy}/toxics/{TOXIC}")),
            None => self.http.patch(proxy).json(&json!({ "enabled": true })),
        })
        .await
    }

    /// Ends every fault on every link.
    pub async fn reset(&self) -> anyhow::Result<()> {
        control(self.http.post(format!("{}/reset", self.url))).await
    }

    /// The URL of the link's near end.
    pub async fn entrance(&self, link: impl fmt::Display) -> anyhow::Result<String> {
        #[derive(Deserialize)]
        struct Proxy {
            listen: String,
        }
        let proxy: Proxy =
            json(self.http.get(self.proxy(link))).await.context("Toxiproxy does not answer")?;
        Ok(format!("http://{}", proxy.listen))
    }

    /// Whether a health check sent to `entrance` comes back within `patience`.
    pub async fn carries(&self, entrance: &str, patience: Duration) -> bool {
        let probe = self.http.get(format!("{entrance}/healthz")).header("connection", "close");
        succeed(probe.timeout(patience)).await.is_ok()
    }

    fn proxy(&self, link: impl fmt::Display) -> String {
        format!("{}/proxies/{link}", self.url)
    }
}

async fn control(request: RequestBuilder) -> anyhow::Result<()> {
    succeed(request).await.context("Toxiproxy did not make the change").map(drop)
}
