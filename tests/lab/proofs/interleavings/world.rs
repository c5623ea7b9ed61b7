//! Plays a list of steps on one booking, lets everything settle, and checks the invariants.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use cascade_booking::Mistakes;
use cascade_booking::checkout::{Checkout, ConfirmOutcome};
use cascade_booking::gateway::{PaymentApi, PaymentEndpoint};
use cascade_booking::holds::{self, HoldOutcome};
use cascade_booking::lab::Mistaken;
use cascade_booking::model::{ConfirmRequest, HoldRequest, PaymentStatus, Settlement, Status};
use cascade_booking::reconciler::Reconciler;
use cascade_booking::store::Store;
use cascade_lab::chain::Service;
use cascade_resilience::Deadline;
use cascade_service::context::{Context, Origin, Reach};
use cascade_service::database::Database;
use cascade_service::policy::{Policy, PoolPolicy, Profile};
use futures_util::future::LocalBoxFuture;
use nix::sys::signal::Signal;
use tokio::sync::{mpsc, oneshot};
use uuid::Uuid;

use super::network::{Message, Network, Sent};
use crate::support::Lab;

/// A number picks one of the calls that the step can apply to.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Confirm {
        good_card: bool,
        key: Option<u8>,
    },
    /// A reconciler leases the booking, whether or not an earlier lease has run out.
    Reconcile,
    /// A request reaches payment, even if its caller has given up.
    Deliver(usize),
    /// A reply reaches its caller, who may have been paused for any length of time.
    Answer(usize),
    TimeOut(usize),
    /// The buyer has been away for long enough.
    GiveUp,
    Lapse,
    Expire,
    BuyerCancels,
    RivalHolds,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Design {
    Ours,
    /// A cancel of an id that payment has not seen is taken as done, and blocks nothing.
    NoCancelFence,
    GuardByStatusAlone,
}

/// A confirm or a check in progress. A confirm ends with what its buyer is told.
type Actor<'w> = LocalBoxFuture<'w, Option<ConfirmOutcome>>;

struct Call<'w> {
    message: Message,
    /// `None` until the request has been delivered.
    reply: Option<PaymentStatus>,
    /// `None` once the caller has timed out.
    caller: Option<(Actor<'w>, oneshot::Sender<PaymentStatus>)>,
}

pub struct World<'l> {
    lab: &'l Lab,
    design: Design,
    database: Database,
    store: Store,
    checkout: Checkout,
    reconciler: Reconciler,
    payment: PaymentApi,
    sent: tokio::sync::Mutex<mpsc::UnboundedReceiver<Sent>>,
    last_seat: Cell<i32>,
}

/// One booking's history.
struct Play<'w> {
    world: &'w World<'w>,
    seat: HoldRequest,
    booking: Uuid,
    calls: RefCell<Vec<Call<'w>>>,
    told_paid: Cell<bool>,
    told_too_late: Cell<bool>,
    rival_has_the_seat: Cell<bool>,
}

impl<'l> World<'l> {
    pub async fn new(lab: &'l Lab, design: Design) -> Self {
        // Its sweeps would be steps that nobody chose.
        lab.process(Service::Booking).halt(Signal::SIGTERM);
        let endpoints = &lab.chain().endpoints;
        let url = endpoints.database_urls.booking.parse().unwrap();
        let database = Database::new(&url, PoolPolicy { size: 2, timeout_ms: 30_000 });
        let (store, policy) =
            (Store::new(database.clone()), cascade_booking::Policy::for_profile(Profile::Fast));
        let (network, sent) = mpsc::unbounded_channel();
        let mistakes = Mistakes {
            guard_by_status_alone: design == Design::GuardByStatusAlone,
            ..Mistakes::default()
        };
        let gateway = Arc::new(Mistaken::new(
            Arc::new(Network(network)),
            store.clone(),
            &cascade_booking::Policy { mistakes, ..policy },
        ));
        let (url, api_key) =
            (endpoints.payment_url.parse().unwrap(), endpoints.payment_api_key.parse().unwrap());
        Self {
            checkout: Checkout::new(store.clone(), gateway.clone(), policy),
            reconciler: Reconciler::new(store.clone(), gateway, policy.reconciler),
            payment: PaymentApi::new(&PaymentEndpoint { url, api_key }).unwrap(),
            sent: sent.into(),
            last_seat: 0.into(),
            lab,
            design,
            database,
            store,
        }
    }

    pub async fn play(&self, steps: &[Step]) -> Result<(), String> {
        self.last_seat.update(|seat| seat + 1);
        let seat = HoldRequest {
            event_id: self.lab.event.parse().unwrap(),
            seats: vec![self.last_seat.get()],
        };
        let booking = self.hold(&seat).await.expect("the seat is new");
        let [told_paid, told_too_late, rival_has_the_seat] = [false; 3].map(Cell::new);
        let play = Play {
            world: self,
            seat,
            booking,
            calls: RefCell::default(),
            told_paid,
            told_too_late,
            rival_has_the_seat,
        };
        for step in steps {
            play.take(step).await;
        }
        play.settle().await;
        play.check().await
    }

    async fn hold(&self, seat: &HoldRequest) -> Option<Uuid> {
        match holds::hold(&self.store, Deadline::NEVER, seat, None).await.unwrap().outcome {
            HoldOutcome::Held(booking) => Some(booking.id),
            _ => None,
        }
    }

    async fn deliver(&self, message: &Message) -> PaymentStatus {
        let (payment, context) = (&self.payment, &Context::new(Origin::Request, Deadline::NEVER));
        let status = async |id| payment.status(context, None, id).await.unwrap();
        PaymentStatus::Ended(match message {
            Message::Status(id) => return status(*id).await,
            Message::Charge(charge) => payment.charge(context, None, charge, None).await.unwrap(),
            Message::Cancel(id)
                if self.design == Design::NoCancelFence
                    && status(*id).await == PaymentStatus::NotFound =>
            {
                Settlement::Cancelled
            }
            Message::Cancel(id) => payment.cancel(context, None, *id).await.unwrap(),
        })
    }
}

impl<'w> Play<'w> {
    async fn take(&self, step: &Step) {
        let (world, booking_id) = (self.world, self.booking);
        match *step {
            Step::Confirm { good_card, key } => {
                let confirm = async move {
                    let (payment_method, key) = (
                        if good_card { "pm_ok" } else { "pm_declined" },
                        key.map(|key| key.to_string()),
                    );
                    let request =
                        ConfirmRequest { booking_id, payment_method, key: key.as_deref() };
                    let context = Context::new(Origin::Request, Deadline::NEVER);
                    Some(world.checkout.confirm(&context, request).await.unwrap().outcome)
                };
                self.advance(Box::pin(confirm)).await;
            }
            Step::Reconcile => {
                self.set("due_at = now(), needs_psp = false", "status = 'PAYMENT_PENDING'").await;
                for leased in world
                    .store
                    .lease_pending(Reach::Records, 1, Duration::from_secs(600))
                    .await
                    .unwrap()
                {
                    self.advance(Box::pin(async move {
                        world.reconciler.check(leased).await.ok().and(None)
                    }))
                    .await;
                }
            }
            Step::Deliver(which) => {
                if let Some(mut call) = self.pick(which, |call| call.reply.is_none()) {
                    call.reply = Some(world.deliver(&call.message).await);
                    self.calls.borrow_mut().extend(call.caller.is_some().then_some(call));
                }
            }
            Step::Answer(which) => {
                if let Some(Call { reply: Some(reply), caller: Some((actor, caller)), .. }) =
                    self.pick(which, |call| call.reply.is_some())
                {
                    caller.send(reply).unwrap();
                    self.advance(actor).await;
                }
            }
            Step::TimeOut(which) => {
                if let Some(mut call) = self.pick(which, |call| call.caller.is_some()) {
                    let actor = call.caller.take().map(|(actor, _)| actor).unwrap();
                    self.calls.borrow_mut().extend(call.reply.is_none().then_some(call));
                    self.advance(actor).await;
                }
            }
            Step::GiveUp => self.set("give_up_at = now()", "status = 'PAYMENT_PENDING'").await,
            Step::Lapse => {
                self.set(
                    "hold_expires_at = now(), give_up_at = now(), due_at = now()",
                    "due_at IS NOT NULL",
                )
                .await
            }
            Step::Expire => drop(world.store.expire_holds(100).await.unwrap()),
            Step::BuyerCancels => {
                drop(holds::cancel(&world.store, Deadline::NEVER, booking_id).await.unwrap())
            }
            Step::RivalHolds => {
                let got_it = world.hold(&self.seat).await.is_some();
                self.rival_has_the_seat.update(|had| had || got_it);
            }
        }
    }

    /// Runs an actor until it ends, or has to wait for payment.
    async fn advance(&self, mut actor: Actor<'w>) {
        let mut sent = self.world.sent.lock().await;
        tokio::select! {
            told = &mut actor => match told {
                Some(ConfirmOutcome::Paid(_)) => self.told_paid.set(true),
                Some(ConfirmOutcome::Expired | ConfirmOutcome::Cancelled) => self.told_too_late.set(true),
                _ => {}
            },
            Some(Sent { message, caller }) = sent.recv() => {
                self.calls.borrow_mut().push(Call { message, reply: None, caller: Some((actor, caller)) });
            }
        }
    }

    fn pick(&self, which: usize, applies: impl Fn(&Call) -> bool) -> Option<Call<'w>> {
        let mut calls = self.calls.borrow_mut();
        let places: Vec<_> = (0..calls.len()).filter(|&place| applies(&calls[place])).collect();
        Some(calls.remove(places[which.checked_rem(places.len())?]))
    }

    /// Moves the booking's own clock.
    async fn set(&self, assignments: &str, condition: &str) {
        let sql = format!("UPDATE bookings SET {assignments} WHERE id = $1 AND {condition}");
        self.world.database.rows(Deadline::NEVER, &sql, &[&self.booking]).await.unwrap();
    }

    /// Everything in the network arrives, and the reconciler gets one clear turn.
    async fn settle(&self) {
        for last_steps in [&[][..], &[Step::GiveUp, Step::Reconcile]] {
            for step in last_steps {
                self.take(step).await;
            }
            while !self.calls.borrow().is_empty() {
                self.take(&Step::Deliver(0)).await;
                self.take(&Step::Answer(0)).await;
            }
        }
    }

    async fn check(&self) -> Result<(), String> {
        let booking =
            holds::find(&self.world.store, Deadline::NEVER, self.booking).await.unwrap().unwrap();
        let charges = self.world.lab.charges(&self.booking.to_string()).await;
        let references: Vec<_> = charges.iter().map(|charge| charge.reference).collect();
        let (status, is_paid) = (booking.status, booking.status == Status::Confirmed);
        let is_live = is_paid || status == Status::Held;
        self.take(&Step::RivalHolds).await;
        let broken = [
            (status == Status::PaymentPending, "it is still pending"),
            (
                references != Vec::from_iter(booking.payment_id),
                "what was charged is not what was confirmed",
            ),
            (self.rival_has_the_seat.get() == is_live, "its seat has two owners, or none"),
            (self.told_paid.get() && !is_paid, "its buyer was told that it was paid"),
            (self.told_too_late.get() && is_live, "its buyer was told that it had ended"),
        ];
        match broken.into_iter().find(|(is_broken, _)| *is_broken) {
            Some((_, what)) => {
                Err(format!("the booking is {status:?} with {} charges: {what}", charges.len()))
            }
            None => Ok(()),
        }
    }
}
