//! What a piece of work carries with it, from service to service.

use std::future::{Ready, ready};
use std::sync::Arc;

use actix_web::dev::Payload;
use actix_web::http::header::HeaderMap;
use actix_web::{FromRequest, HttpMessage, HttpRequest};
use cascade_resilience::Deadline;
use uuid::Uuid;

use super::{Problem, headers};
use crate::policy::DeadlinePolicy;

const MOST_REQUEST_ID_LENGTH: usize = 128;

/// Whom the work is for, and how long they will wait.
#[derive(Clone, Debug)]
pub struct Context {
    pub request_id: Arc<str>,
    pub origin: Origin,
    pub deadline: Deadline,
}

/// Who set the work off. The two travel in separate lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A buyer, who is waiting.
    Request,
    /// Booking's reconciler, which can take its time.
    Reconciler,
}

impl Origin {
    /// Its value in `X-Call-Origin`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Request => "request",
            Self::Reconciler => "reconciler",
        }
    }
}

impl Context {
    /// The context of work that starts here, under a new id.
    pub fn new(origin: Origin, deadline: Deadline) -> Self {
        Self { request_id: new_request_id(), origin, deadline }
    }

    pub(super) fn of_request(
        request_id: Arc<str>,
        headers: &HeaderMap,
        policy: DeadlinePolicy,
    ) -> Result<Self, Problem> {
        let origin = match headers::single(headers, headers::CALL_ORIGIN)? {
            None => Origin::Request,
            Some(name) => [Origin::Request, Origin::Reconciler]
                .into_iter()
                .find(|origin| name.eq_ignore_ascii_case(origin.name()))
                .ok_or_else(|| {
                    headers::malformed(headers::CALL_ORIGIN, "must be request or reconciler")
                })?,
        };
        Ok(Self { request_id, origin, deadline: policy.for_request(headers::patience(headers)?) })
    }

    pub(super) fn of(request: &HttpRequest) -> Self {
        request.extensions().get::<Self>().expect("the envelope gives every request one").clone()
    }
}

/// The caller's id for the request if it is fit for a log, or else a new one.
pub(super) fn request_id(headers: &HeaderMap) -> Arc<str> {
    let given = headers.get(headers::REQUEST_ID).and_then(|value| value.to_str().ok());
    given
        .filter(|id| (1..=MOST_REQUEST_ID_LENGTH).contains(&id.len()))
        .map_or_else(new_request_id, Arc::from)
}

fn new_request_id() -> Arc<str> {
    Arc::from(&*Uuid::new_v4().simple().encode_lower(&mut Uuid::encode_buffer()))
}

impl FromRequest for Context {
    type Error = Problem;
    type Future = Ready<Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(Ok(Self::of(request)))
    }
}
