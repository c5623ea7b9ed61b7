//! The wait for a slot. Health, metrics and admin routes do not pass through here, so a service
//! that has collapsed can still be watched and rescued.

use actix_web::Error;
use actix_web::body::BoxBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::middleware::Next;
use cascade_resilience::{DeadlineExceeded, QueueFull};

use super::{Context, Problem, shared};
use crate::Platform;

/// Middleware that runs the handler in a slot, unless the request's time is up before it gets one.
pub async fn admit(request: ServiceRequest, next: Next<BoxBody>) -> Result<ServiceResponse, Error> {
    let platform = shared::<Platform>(request.request()).clone();
    let deadline = Context::of(request.request()).deadline;
    let refusal = match deadline.run(platform.slots.enter()).await {
        Ok(Ok(_slot)) if !deadline.is_spent() => return next.call(request).await,
        Ok(Ok(_)) | Err(DeadlineExceeded) => Problem::deadline_exceeded(),
        Ok(Err(QueueFull)) => Problem::unavailable("overloaded", "Too many requests are waiting."),
    };
    Ok(request.error_response(refusal))
}
