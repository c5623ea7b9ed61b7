//! ISO 4217 currencies.

use serde::Deserialize;
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

/// A currency that exists. `usd` and `USD` are the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Currency(iso_currency::Currency);

impl Currency {
    /// The three capital letters.
    pub fn code(self) -> &'static str {
        self.0.code()
    }

    /// How many digits of an amount come after the decimal point: 2 for USD, 0 for VND.
    pub fn decimals(self) -> u32 {
        self.0.exponent().map_or(0, u32::from)
    }
}

impl TryFrom<String> for Currency {
    type Error = &'static str;

    fn try_from(code: String) -> Result<Self, Self::Error> {
        iso_currency::Currency::from_code(&code.to_ascii_uppercase())
            .map(Self)
            .ok_or("must be an ISO 4217 code, such as USD or VND")
    }
}

impl PartialSchema for Currency {
    fn schema() -> RefOr<Schema> {
        let all = (0..1_000).filter_map(iso_currency::Currency::from_numeric);
        ObjectBuilder::new()
            .schema_type(Type::String)
            .description(Some("An ISO 4217 code, in either case."))
            .enum_values(Some(all.map(|currency| currency.code())))
            .examples(["USD"])
            .into()
    }
}

impl ToSchema for Currency {}
