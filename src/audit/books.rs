//! Reads the bookings and the ledger, both sorted by booking, and pairs them up.

use std::ops::Bound;
use std::pin::pin;

use anyhow::{Context, anyhow};
use cascade_booking::model::{Booking, Status};
use cascade_booking::store::Store;
use cascade_mock_psp::{Charge, ChargeStatus, LedgerPage};
use cascade_service::database::{Database, DatabaseUrl};
use cascade_service::policy::PoolPolicy;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use reqwest::{Method, StatusCode};
use time::OffsetDateTime;
use uuid::Uuid;

use super::{Scope, Told, Totals};
use crate::chain::{Chain, Service, json};

const PAGE: usize = 5_000;
/// When bookings are read one by one.
const GETS_AT_ONCE: usize = 8;

/// A booking, and when its open payment is to be cancelled, if that is known.
type Row = (Booking, Option<OffsetDateTime>);

/// All that is known under one booking's id, or under one order that is no booking's.
pub(super) struct Account {
    pub(super) id: Option<Uuid>,
    pub(super) booking: Option<Booking>,
    pub(super) give_up_at: Option<OffsetDateTime>,
    /// The charges that took money.
    pub(super) charges: Vec<Charge>,
    pub(super) told: Option<Status>,
}

pub(super) struct Books<'a> {
    chain: &'a Chain,
    scope: Scope<'a>,
    store: Store,
}

impl<'a> Books<'a> {
    pub(super) fn open(chain: &'a Chain, scope: Scope<'a>) -> anyhow::Result<Self> {
        let url: DatabaseUrl = chain
            .endpoints
            .database_urls
            .booking
            .parse()
            .map_err(|cause: String| anyhow!(cause))?;
        Ok(Self {
            chain,
            scope,
            store: Store::new(Database::new(&url, PoolPolicy { size: 1, timeout_ms: 10_000 })),
        })
    }

    /// Visits every account in order, and counts them.
    pub(super) async fn read(&self, mut visit: impl FnMut(Account)) -> anyhow::Result<Totals> {
        let (mut bookings, mut ledger) = (pin!(self.bookings()), pin!(self.ledger()));
        let mut told = self.scope.told().into_iter().flatten().peekable();
        let (mut booking, mut charge) = (bookings.try_next().await?, ledger.try_next().await?);
        let mut totals = Totals::default();
        loop {
            // UUIDs sort as their text does, which is how the ledger sorts its orders.
            let ids = booking
                .iter()
                .map(|(booking, _)| booking.id)
                .chain(told.peek().map(|(id, _)| **id));
            let next_order = charge.as_ref().map(|charge| charge.order.clone().unwrap_or_default());
            let Some(order) = ids.min().map(String::from).into_iter().chain(next_order).min()
            else {
                return Ok(totals);
            };
            let id = order.parse().ok().filter(|id: &Uuid| id.to_string() == order);

            let (its_booking, give_up_at) =
                booking.take_if(|(booking, _)| Some(booking.id) == id).unzip();
            if its_booking.is_some() {
                booking = bookings.try_next().await?;
            }
            let mut charges = Vec::new();
            while let Some(its_charge) =
                charge.take_if(|charge| charge.order.as_deref().unwrap_or_default() == order)
            {
                charges.push(its_charge);
                charge = ledger.try_next().await?;
            }
            let told =
                told.next_if(|(told_id, _)| Some(**told_id) == id).map(|(_, status)| *status);

            if told.is_none() && matches!(self.scope, Scope::FromOutside(_)) {
                continue;
            }
            totals.bookings += u64::from(its_booking.is_some());
            totals.charges += charges.len() as u64;
            if its_booking.as_ref().is_none_or(|booking| booking.status != Status::Confirmed) {
                totals.charges_without_a_seat += charges.len() as u64;
            }
            visit(Account {
                id,
                booking: its_booking,
                give_up_at: give_up_at.flatten(),
                charges,
                told,
            });
        }
    }

    /// How many pending bookings were to be cancelled by this time.
    pub(super) async fn count_given_up(&self, by: OffsetDateTime) -> anyhow::Result<i64> {
        let Scope::FromOutside(_) = self.scope else {
            return self.store.count_given_up(by).await.context("cannot read booking's database");
        };
        let count = async |count, (booking, _): Row| {
            Ok(count + i64::from(booking.status == Status::PaymentPending))
        };
        self.bookings().try_fold(0, count).await
    }

    fn bookings(&self) -> impl Stream<Item = anyhow::Result<Row>> {
        paged(async |after: Option<Uuid>| match self.scope {
            Scope::FromOutside(told) => self.bookings_by_get(told, after).await,
            Scope::Live | Scope::AfterLoad(_) => {
                let rows = self.store.bookings_after(after.unwrap_or_default(), PAGE as i64).await;
                let rows = rows.context("cannot read booking's database")?;
                let next = rows.last().map(|(last, _)| last.id);
                Ok((rows, next))
            }
        })
    }

    async fn bookings_by_get(
        &self,
        told: &Told,
        after: Option<Uuid>,
    ) -> anyhow::Result<(Vec<Row>, Option<Uuid>)> {
        let later = told.range((after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded));
        let ids: Vec<_> = later.map(|(id, _)| *id).take(PAGE).collect();
        let get = async |id: &Uuid| {
            let response = self
                .chain
                .request(Method::GET, Service::Booking, &format!("/api/bookings/{id}"))
                .send()
                .await?;
            if response.status() == StatusCode::NOT_FOUND {
                return Ok(None);
            }
            anyhow::Ok(Some((response.error_for_status()?.json::<Booking>().await?, None)))
        };
        let rows: Vec<_> = stream::iter(&ids).map(get).buffered(GETS_AT_ONCE).try_collect().await?;
        Ok((rows.into_iter().flatten().collect(), ids.last().copied()))
    }

    fn ledger(&self) -> impl Stream<Item = anyhow::Result<Charge>> {
        paged(async |after: Option<Uuid>| {
            let request = self.chain.admin(Method::GET, Service::Psp, "/admin/ledger");
            let page = json(request.query(&[("limit", PAGE)]).query(&[("after", after)])).await;
            let LedgerPage { mut charges, next } = page.context("cannot read the PSP's ledger")?;
            charges.retain(|charge| charge.status == ChargeStatus::Succeeded);
            Ok((charges, next))
        })
    }
}

/// The items of one page after another. `page` gives some items, and where the next page starts.
fn paged<T>(
    page: impl AsyncFn(Option<Uuid>) -> anyhow::Result<(Vec<T>, Option<Uuid>)>,
) -> impl Stream<Item = anyhow::Result<T>> {
    let pages = stream::try_unfold((page, Some(None)), |(page, start)| async move {
        let Some(after) = start else { return anyhow::Ok(None) };
        let (items, next) = page(after).await?;
        Ok(Some((stream::iter(items).map(Ok), (page, next.map(Some)))))
    });
    pages.try_flatten()
}
