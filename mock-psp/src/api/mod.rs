//! The mock PSP's routes.

mod admin;
mod charges;

use actix_web::middleware::from_fn;
use actix_web::web::{ServiceConfig, resource, scope};
use cascade_service::http::{admit, call_log};

use crate::mischief::swallow_lost_replies;

pub(crate) fn routes(routes: &mut ServiceConfig) {
    routes
        .service(
            scope("/v1/charges")
                .service(resource("").post(charges::charge))
                .service(resource("/{id}").get(charges::look_up))
                .service(resource("/{id}/cancel").post(charges::cancel))
                .wrap(from_fn(admit))
                .wrap(from_fn(call_log::record))
                .wrap(from_fn(swallow_lost_replies)),
        )
        .service(resource("/admin/ledger").get(admin::ledger))
        .service(resource("/admin/calls").get(admin::calls));
}

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "Mock PSP", description = "A card processor that can be told to misbehave."),
    paths(charges::charge, charges::look_up, charges::cancel, admin::ledger, admin::calls)
)]
pub(crate) struct Described;
