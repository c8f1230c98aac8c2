//! What `rankscope net` and `rankscope-net` say to each other through the launcher.
//!
//! The plan travels as arguments without quotes or spaces, which survive any remote shell. The
//! answers are short marked lines on standard output, which survive a launcher's prefixes.

use rankscope_report::network::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Changes whenever the two programs would no longer understand each other.
const MARK: &str = "rankscope-net/1";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub method: Method,
    /// Without it, up to 256 MiB or as far as `seconds` allows.
    pub max_bytes: Option<u64>,
    /// The time to spend on each link.
    pub seconds: f64,
    pub collectives: bool,
    pub all_pairs: bool,
}

impl Plan {
    pub fn to_arguments(&self) -> Vec<String> {
        let fields = serde_json::to_value(self).expect("a plan is plain data");
        let fields = fields.as_object().into_iter().flatten();
        let words = fields.map(|(name, value)| format!("{name}={value}").replace('"', ""));
        std::iter::once(MARK.to_owned()).chain(words).collect()
    }

    pub fn from_arguments(arguments: &[String]) -> Option<Self> {
        let (_, words) = arguments.split_first().filter(|(mark, _)| *mark == MARK)?;
        let field = |word: &String| {
            let (name, value) = word.split_once('=')?;
            Some((name.to_owned(), value.parse().unwrap_or_else(|_| Value::from(value))))
        };
        serde_json::from_value(words.iter().map(field).collect::<Option<Map<_, _>>>()?.into()).ok()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Message {
    /// This process is the only one in its world. The launcher may say that it started more.
    Alone {
        mpi: String,
        launched: Option<u32>,
    },
    /// What is being measured; also a sign of life.
    Progress(String),
    /// The next piece of the report's JSON.
    Piece(String),
    Done,
}

impl Message {
    pub fn to_line(&self) -> String {
        format!("{MARK} {}\n", serde_json::to_string(self).expect("a message is plain data"))
    }

    /// `None` for a line of the launcher's or the library's own.
    pub fn from_line(line: &str) -> Option<serde_json::Result<Self>> {
        line.split_once(MARK).map(|(_, json)| serde_json::from_str(json))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plans_and_messages_survive_the_trip() {
        let plan = Plan {
            method: Method::Saturation,
            max_bytes: None,
            seconds: 2.5,
            collectives: true,
            all_pairs: false,
        };
        assert_eq!(Plan::from_arguments(&plan.to_arguments()), Some(plan));
        assert_eq!(Plan::from_arguments(&plan.to_arguments()[1..]), None);

        let message = Message::Piece("{\"a\":\n".into());
        let labelled = format!("0: {}", message.to_line());
        assert_eq!(Message::from_line(&labelled).unwrap().unwrap(), message);
    }
}
