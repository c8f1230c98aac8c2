//! What the tree asks of the analysis.

use rankscope_data::RankSet;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A relay's, and the frontend's, part. One value lives in each for the whole analysis.
pub trait Protocol: Default + Send + 'static {
    /// What one leaf is to look after.
    type Setup: Serialize + DeserializeOwned + Clone + Send;
    type Request: Serialize + DeserializeOwned + Send;
    type Reply: Serialize + DeserializeOwned + Send;

    /// One request for each child, given the ranks below each.
    fn route(&mut self, request: Self::Request, children: &[RankSet]) -> Vec<Self::Request>;

    /// Merges the replies of the children that answered, which may be none. `ranks` are all that
    /// are still below this agent.
    fn merge(&mut self, replies: Vec<Self::Reply>, ranks: &RankSet) -> Self::Reply;
}
