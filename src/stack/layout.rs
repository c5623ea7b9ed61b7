//! Which part listens where, and the settings that tell each service so.

use std::collections::BTreeMap;

use super::ports::{Ports, url};
use super::postgres;
use super::secrets::Secrets;
use crate::chain::{Endpoints, PerService, Service};

/// Environment variables.
pub type Environment = BTreeMap<String, String>;

pub(super) struct Layout {
    pub(super) services: PerService<u16>,
    pub(super) payment_link: u16,
    pub(super) psp_link: u16,
    pub(super) toxiproxy: u16,
    pub(super) postgres: u16,
}

impl Layout {
    pub(super) fn choose(ports: &mut Ports) -> anyhow::Result<Self> {
        Ok(Self {
            services: PerService {
                booking: ports.for_part("booking", cascade_booking::DEFAULT_PORT)?,
                payment: ports.for_part("payment", cascade_payment::DEFAULT_PORT)?,
                psp: ports.for_part("the mock PSP", cascade_mock_psp::DEFAULT_PORT)?,
            },
            payment_link: ports.for_part("the link to payment", 8666)?,
            psp_link: ports.for_part("the link to the PSP", 8667)?,
            toxiproxy: ports.for_part("Toxiproxy", 8474)?,
            // Not 5432, where many machines already have a PostgreSQL.
            postgres: ports.for_part("PostgreSQL", 8432)?,
        })
    }

    pub(super) fn endpoints(&self, secrets: &Secrets) -> Endpoints {
        Endpoints {
            booking_url: url(self.services.booking),
            payment_url: url(self.services.payment),
            psp_url: url(self.services.psp),
            toxiproxy_url: url(self.toxiproxy),
            admin_token: secrets.admin_token.clone(),
            payment_api_key: secrets.payment_api_key.clone(),
            psp_api_key: secrets.psp_api_key.clone(),
            database_urls: PerService::from_fn(|service| self.database_url(service, secrets)),
        }
    }

    /// What `service` needs in order to take its place in the chain. It gets no other's secrets.
    pub(super) fn environment(&self, service: Service, secrets: &Secrets) -> Environment {
        let mut variables = vec![
            ("PORT", self.services[service].to_string()),
            ("DATABASE_URL", self.database_url(service, secrets)),
            ("ADMIN_TOKEN", secrets.admin_token.clone()),
        ];
        let payment_key = ("PAYMENT_API_KEY", secrets.payment_api_key.clone());
        let psp_key = ("PSP_API_KEY", secrets.psp_api_key.clone());
        let webhook_secret = ("WEBHOOK_SECRET", secrets.webhook_secret.clone());
        // Webhooks go straight to payment, so they get through while a link is broken.
        let webhook_url =
            ("WEBHOOK_URL", format!("{}/api/webhooks/psp", url(self.services.payment)));
        variables.extend(match service {
            Service::Booking => vec![
                ("PAYMENT_BASE_URL", url(self.payment_link)),
                payment_key,
                // The same as DATABASE_URL, for a booking service whose driver takes no such URL.
                ("PGHOST", "127.0.0.1".to_owned()),
                ("PGPORT", self.postgres.to_string()),
                ("PGDATABASE", service.to_string()),
                ("PGUSER", service.to_string()),
                ("PGPASSWORD", secrets.database_passwords[service].clone()),
            ],
            Service::Payment => {
                vec![payment_key, ("PSP_BASE_URL", url(self.psp_link)), psp_key, webhook_secret]
            }
            Service::Psp => vec![psp_key, webhook_url, webhook_secret],
        });
        variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }

    fn database_url(&self, service: Service, secrets: &Secrets) -> String {
        postgres::url(self.postgres, service.name(), &secrets.database_passwords[service])
    }
}
