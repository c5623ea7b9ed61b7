//! What happens to a request before and after its handler.
//!
//! 1. The [`envelope`] gives it an id and a deadline, and reads its body.
//! 2. On business routes, [`admit`] makes it wait for a slot.
//! 3. Extractors check its token and turn its input into checked types.
//! 4. Any refusal leaves as a [`Problem`], and every answer is counted.

mod admission;
mod auth;
mod body;
pub mod call_log;
mod context;
mod envelope;
pub mod headers;
mod input;
mod live_policy;
mod openapi;
pub(crate) mod operations;
mod problem;
pub mod rate_limit;

pub use self::admission::admit;
pub use self::auth::{Admin, ApiClient, ApiKey};
pub use self::body::RawBody;
pub use self::context::{Context, Origin};
pub(crate) use self::envelope::{Answer, envelope};
pub use self::headers::IdempotencyKey;
pub use self::input::{Id, Json, Query};
pub(crate) use self::live_policy::LivePolicy;
pub(crate) use self::openapi::OpenApiDocument;
pub use self::problem::Problem;

use actix_web::HttpRequest;
use actix_web::web::Data;

/// Something that the server registered at start-up.
fn shared<T: 'static>(request: &HttpRequest) -> &Data<T> {
    request.app_data().expect("it was registered with the routes")
}
