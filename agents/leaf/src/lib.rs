//! A leaf agent's measurements of its own ranks.
