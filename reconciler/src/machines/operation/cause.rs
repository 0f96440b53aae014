//! Ironic's account of a failure, made fit for a status: the cause first, and no secret.

use openstack_sync_openstack::without_quotations;

/// The cause follows the last of these. What comes before names the node and the BMC's URL.
const LEADS: [&str; 3] = ["failed step <withheld>: ", "Error: ", " returned code "];

pub fn explain(said: &str) -> String {
    // An agent's error is a Python dict. Its message is taken out, since all quotations are withheld.
    let (dump, of_agent) = match said.rsplit_once(" : {") {
        Some((dump, dict)) if let Some(message) = field(dict, "message") => (dump, message),
        _ => (said, ""),
    };
    let plain = without_quotations(&match of_agent {
        "" => dump.to_owned(),
        message => format!("{dump} Error: {message}"),
    });
    let mut cause = plain.split(" Extended information: ").next().unwrap_or_default();
    for lead in LEADS {
        cause = match cause.rsplit_once(lead) {
            // The status code and the id of the BMC's message say little.
            Some((_, rest)) if lead == " returned code " => {
                rest.split_once(": ").map_or(cause, |it| it.1)
            }
            Some((_, rest)) if !rest.trim().is_empty() && !rest.starts_with('<') => rest,
            _ => cause,
        };
    }
    // An agent's cause follows "Clean step deploy.erase failed on node UUID. ".
    let of_step = cause.split_once(" step ").and_then(|it| it.1.split_once(" failed on node "));
    if let Some((step, rest)) = of_step
        && let Some((_, why)) = rest.split_once(". ")
    {
        return format!("{} (in step {step})", why.trim_end_matches('.'));
    }
    let is_name = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    match field(dump, "step").filter(is_name) {
        Some(step) => format!("{} (in step {step})", cause.trim_end_matches('.')),
        None => cause.trim_end_matches('.').to_owned(),
    }
}

/// A string in a dict as Python prints it.
fn field<'a>(dict: &'a str, key: &str) -> Option<&'a str> {
    Some(dict.split_once(&format!("'{key}': '"))?.1.split_once('\'')?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cause_comes_first_and_arguments_are_struck() {
        let step = "{'args': {'pin': 'hunter2'}, 'interface': 'bios', 'step': 'log_in'}";
        for (said, shown) in [
            (
                format!(
                    "Node 1 failed step {step}: Redfish exception occurred. Error: HTTP PATCH \
                     http://bmc/BIOS returned code 400. Base.1.0.GeneralError: hunter2 is wrong \
                     Extended information: [{{'MessageId': 'Base.1.0.GeneralError'}}]"
                ),
                "*** is wrong (in step log_in)",
            ),
            (
                format!(
                    "Agent returned error for clean step {step} on node 1 : {{'message': 'no hunter2'}}."
                ),
                "no *** (in step log_in)",
            ),
            (
                "Clean step deploy.erase failed on node 1. The disk is locked.".into(),
                "The disk is locked (in step deploy.erase)",
            ),
            (
                "Timeout reached while cleaning the node.".into(),
                "Timeout reached while cleaning the node",
            ),
            ("GET http://me:hunter2@bmc/ failed".into(), "GET http://******@bmc/ failed"),
        ] {
            assert_eq!(explain(&said), shown);
            assert_eq!(explain(shown), shown);
        }
    }
}
