//! Payment's routes.

mod calls;
mod payments;
mod webhooks;

use actix_web::middleware::from_fn;
use actix_web::web::{ServiceConfig, resource, scope};
use cascade_service::http::{admit, call_log};

pub(crate) fn routes(routes: &mut ServiceConfig) {
    routes
        .service(resource("/admin/calls").get(calls::list))
        .service(
            scope("/api/webhooks")
                .service(resource("/psp").post(webhooks::receive))
                .wrap(from_fn(admit)),
        )
        .service(
            scope("/api/payments")
                .service(resource("").post(payments::charge))
                .service(resource("/{id}").get(payments::look_up))
                .service(resource("/{id}/cancel").post(payments::cancel))
                .wrap(from_fn(admit))
                .wrap(from_fn(call_log::record)),
        );
}

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "Payment", description = "Takes a payment once, however often it is asked."),
    paths(payments::charge, payments::look_up, payments::cancel, webhooks::receive, calls::list)
)]
pub(crate) struct Described;
