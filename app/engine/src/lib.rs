//! The use cases: workspace, sessions and the agent loop.
