//! An Auto Scaling group's mixed-instances policy. As in kops, what the spec leaves out is AWS's default.

use super::spot::Market;
use crate::model::Group;
use crate::model::policies::SPOT_POOLS;
use crate::model::scaling::{Bounds, Scaling};
use crate::report::suggest::one_of;
use crate::report::{At, Code, Report};
use cloudup_ec2::auto_scaling::{LOWEST_PRICE, Mix, Range, Requirements};

const PRIORITIZED: &str = "prioritized";
/// The last of each needs an order of types, which requirements do not have.
const ON_DEMAND_STRATEGIES: [&str; 2] = [LOWEST_PRICE, PRIORITIZED];
const SPOT_STRATEGIES: [&str; 4] =
    ["price-capacity-optimized", "capacity-optimized", LOWEST_PRICE, "capacity-optimized-prioritized"];
const MAX_TYPES: usize = 40;

/// `None` for a group that launches its template as it is.
pub fn of(group: &Group, market: &Market, report: &Report) -> Option<Mix> {
    let Group { machine, scaling, .. } = group;
    let policies = &scaling.policies;
    let types: Vec<_> = machine.types().map(|name| name.value.clone()).collect();
    if !machine.places.mixed_policy.is_given && types.len() < 2 {
        return None;
    }
    let requirements = scaling.has_requirements().then(|| requirements(scaling, report));
    let strategy = |given: &Option<At<String>>, choices: &[&'static str], default: &'static str| {
        let choices = &choices[..choices.len() - usize::from(requirements.is_some())];
        let chosen = given.as_ref().and_then(|At { value, span }| {
            let refuse = |fix| report.error(*span, Code::InvalidChoice, format!("`{value}` is not a choice here"), fix);
            one_of(value, choices).map_err(refuse).ok()
        });
        chosen.unwrap_or(default).to_owned()
    };
    let on_demand_default = if requirements.is_some() { LOWEST_PRICE } else { PRIORITIZED };
    let spot_strategy = strategy(&policies.spot_strategy, &SPOT_STRATEGIES, LOWEST_PRICE);
    let mix = Mix {
        types: if requirements.is_some() { Vec::new() } else { types },
        on_demand_strategy: strategy(&policies.on_demand_strategy, &ON_DEMAND_STRATEGIES, on_demand_default),
        on_demand_base: policies.on_demand_base.unwrap_or(0),
        on_demand_percent: scaling.on_demand_percent.as_ref().map_or(100, |percent| percent.value),
        spot_pools: pools(policies.spot_pools.as_ref(), &spot_strategy, report),
        spot_strategy,
        max_price: market.max_price.clone(),
        requirements,
    };
    check(group, &mix, market, report);
    Some(mix)
}

fn pools(given: Option<&At<i64>>, strategy: &str, report: &Report) -> Option<i32> {
    let Some(At { value, span }) = given else { return (strategy == LOWEST_PRICE).then_some(SPOT_POOLS) };
    if strategy != LOWEST_PRICE {
        let message = format!("the strategy {strategy} has no number of pools");
        report.warn(*span, Code::UnusedSetting, message, "remove it");
        return None;
    }
    let count = i32::try_from(*value).ok().filter(|count| (1..=20).contains(count));
    if count.is_none() {
        report.error(
            *span,
            Code::InvalidLaunchField,
            format!("`{value}` is not in range"),
            "write a number from 1 to 20",
        );
    }
    count
}

fn requirements(scaling: &Scaling, report: &Report) -> Requirements {
    let range = |bounds: &Bounds, unit: i64| {
        let count = |amount: i64| i32::try_from(amount.max(0) / unit).unwrap_or(i32::MAX);
        // Terraform refuses a least amount of 0, which says no more than 1.
        let range = Range { min: bounds.min.map_or(0, count).max(1), max: bounds.max.map(count) };
        if range.max.is_some_and(|max| max < range.min) {
            let help = "give a `max` of at least `min`, and memory with a unit, as in 8Gi";
            report.error(
                scaling.places.requirements.span,
                Code::InvalidLaunchField,
                "no type is within these bounds",
                help,
            );
        }
        range
    };
    Requirements {
        cpu: range(&scaling.cpu, 1),
        memory_mib: range(&scaling.memory_bytes, 1 << 20),
        excluded_types: scaling.policies.excluded_types.iter().map(|name| name.value.clone()).collect(),
    }
}

fn check(Group { machine, scaling, .. }: &Group, mix: &Mix, market: &Market, report: &Report) {
    let [price, ..] = market.places;
    let types = machine.places.machine_type;
    if market.spot.is_some() {
        let help = "list them under mixedInstancesPolicy.instances, with `onDemandAboveBase: 0`";
        let message = "spot machines of several types need a mixedInstancesPolicy";
        report.conflict(types, price.span, Code::ConflictingFields, message, help);
    } else if price.is_given && mix.on_demand_percent == 100 {
        let message = "every machine of this group is on demand, so the price has no effect";
        report.warn(price.span, Code::UnusedSetting, message, "set mixedInstancesPolicy.onDemandAboveBase below 100");
    }
    if mix.requirements.is_some() && machine.types().count() > 1 {
        let message = "an Auto Scaling group has a list of types or requirements, and not both";
        report.conflict(
            scaling.places.requirements.span,
            types,
            Code::ConflictingFields,
            message,
            "keep one of the two",
        );
    }
    if mix.types.len() > MAX_TYPES {
        let message = format!("an Auto Scaling group has at most {MAX_TYPES} machine types");
        report.error(types, Code::InvalidLaunchField, message, "remove some, or use instanceRequirements");
    }
}
