//! Where in a zone the machines run, and their links to each other: reservations, placement groups and EFA.

use super::spot::Market;
use super::{checked, choice, is_id, number};
use crate::model::Group;
use crate::report::{At, Code, Place, Report};
use crate::spec::{FieldType, Flag, Integer, Layers, Text, fields};
use cloudup_ec2::Reservation;
use std::collections::BTreeSet;

const MAX_CARDS: i32 = 64;

fields! {
    pub struct Fields: on(Group), topic(Launching) {
        /// The name of a placement group that exists.
        group: Text = "placementGroup", for_launch;
        /// The capacity reservations that the machines run in.
        reservation: ReservationFields = "capacityReservation" default "any open one that matches";
        /// Elastic Fabric Adapters. The security group must allow all traffic to and from itself.
        efa: Efa = "efa";
    }

    struct ReservationFields: for_launch {
        /// One reservation, as in `cr-0123456789abcdef0`.
        id: Text = "id";
        /// A resource group of reservations. Launch templates only.
        resource_group: Text = "resourceGroupArn";
        /// `open`, `none` or `capacity-reservations-only`. Launch templates only.
        preference: Text = "preference";
        /// Whether `id` names a Capacity Block.
        is_block: Flag = "capacityBlock" default "`false`";
    }

    struct Efa: for_launch {
        /// Required. How many network cards get one: 1 for most types, and 32 for p5.48xlarge.
        cards: Integer = "cards";
        /// The first of those cards. It is 1 for a type whose card 0 has no EFA.
        first: Integer = "firstCard" default "`0`";
    }
}

pub struct Placement {
    pub group: At<Option<String>>,
    pub reservation: At<Option<Reservation>>,
    pub efa_cards: At<BTreeSet<i32>>,
    pub not_in_node_pool: [Place; 2],
}

pub fn read(layers: Layers, report: &Report) -> Placement {
    let Fields { group, reservation, efa, .. } = layers.fields(report);
    let is_name =
        |text: &str| text.len() <= 255 && text.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_control());
    let name = checked(&group.filled(), "a placement group", is_name, "write its name, in up to 255 ASCII characters");
    let count = efa.if_set().and_then(|efa| number(efa.cards.required("add it, as in `cards: 1`"), 0..=MAX_CARDS));
    let first = number(&efa.first, 0..=MAX_CARDS).unwrap_or(0);
    Placement {
        group: group.at(name),
        reservation: reservation.at(read_reservation(&reservation)),
        efa_cards: efa.at((first..first + count.unwrap_or(0)).collect()),
        not_in_node_pool: [reservation.resource_group.place(), reservation.preference.place()],
    }
}

impl Placement {
    pub fn adds_interfaces(&self) -> bool {
        self.efa_cards.value.iter().any(|card| *card > 0)
    }

    pub fn check(&self, group: &Group, market: &Market, public_ip: &At<Option<bool>>, report: &Report) {
        let conflict = |one, other, message, help| report.conflict(one, other, Code::ConflictingFields, message, help);
        if self.adds_interfaces() && public_ip.value == Some(true) {
            let message = "EC2 gives no public address to a machine with several interfaces";
            conflict(self.efa_cards.span, public_ip.span, message, "use a private subnet");
        }
        let Some(reservation) = &self.reservation.value else { return };
        let is_needed = !matches!(reservation.preference.as_deref(), Some("open" | "none"));
        if is_needed && market.spot.is_some() {
            conflict(
                self.reservation.span,
                market.places[0].span,
                "spot machines run in no reservation",
                "keep one of the two",
            );
        }
        let mixed = group.machine.places.mixed_policy;
        if reservation.is_block && mixed.is_given {
            conflict(
                self.reservation.span,
                mixed.span,
                "a Capacity Block has one type and one price",
                "keep one of the two",
            );
        }
    }
}

fn read_reservation(fields: &ReservationFields) -> Option<Reservation> {
    let is_group = |text: &str| text.starts_with("arn:") && text.contains(":resource-groups:");
    let reservation = Reservation {
        preference: choice(&fields.preference, &["open", "none", "capacity-reservations-only"]),
        id: checked(
            &fields.id.filled(),
            "a reservation",
            |id| is_id(id, "cr"),
            "write its id, as in cr-0123456789abcdef0",
        ),
        resource_group: checked(&fields.resource_group.filled(), "a resource group", is_group, "write its ARN"),
        is_block: fields.is_block.is_on(),
    };
    let Reservation { preference, id, resource_group, is_block } = &reservation;
    let conflict = |one: &Text, other: &Text, message| {
        one.conflict(other.span(), Code::ConflictingFields, message, "keep one of the two");
    };
    if id.is_some() && resource_group.is_some() {
        conflict(&fields.id, &fields.resource_group, "a launch has one reservation, or one group of them");
    }
    if matches!(preference.as_deref(), Some("open" | "none")) && (id.is_some() || resource_group.is_some()) {
        let target = if id.is_some() { &fields.id } else { &fields.resource_group };
        conflict(&fields.preference, target, "this preference is for a launch that names no reservation");
    }
    if *is_block {
        fields.id.required("add the Capacity Block's id");
    }
    (reservation != Reservation::default()).then_some(reservation)
}
