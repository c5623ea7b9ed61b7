//! The log of the calls that booking made.

use actix_web::HttpResponse;
use actix_web::web::Data;
use cascade_service::http::call_log::{CallLog, Calls, CallsAfter};
use cascade_service::http::{Admin, Query};
use serde::Deserialize;
use utoipa::IntoParams;
use uuid::Uuid;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Filter {
    /// Only the calls about this booking's payments.
    booking_id: Option<Uuid>,
}

/// Lists recent calls. The latest 20,000 are kept, in memory.
#[utoipa::path(get, path = "/admin/calls", tag = "admin", security(("admin_token" = [])),
    params(Filter, CallsAfter), responses((status = 200, description = "The calls.", body = Calls)))]
pub(super) async fn list(
    _: Admin,
    Query(filter): Query<Filter>,
    Query(after): Query<CallsAfter>,
    log: Data<CallLog>,
) -> HttpResponse {
    HttpResponse::Ok().json(log.page(filter.booking_id.map(String::from).as_deref(), after))
}
