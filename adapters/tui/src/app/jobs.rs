//! Keeps the view of the background jobs current.

use std::time::Duration;

use crush_ports::protocol::{Answer, Query};

use super::App;
use crate::dialog::Jobs;

const POLL: Duration = Duration::from_millis(400);

impl App {
    pub(super) fn open_jobs(&mut self) {
        self.dialogs.open(Jobs::default());
        if !self.is_polling_jobs {
            self.poll_jobs();
        }
    }

    /// Goes on for as long as the view is open.
    fn poll_jobs(&mut self) {
        self.is_polling_jobs = self.dialogs.has::<Jobs>();
        if !self.is_polling_jobs {
            return;
        }
        self.query_then(Query::Jobs, |app, result| {
            match (result, app.dialogs.get_mut::<Jobs>()) {
                (Ok(Answer::Jobs(jobs)), Some(view)) => view.show(jobs),
                (Err(failure), _) => {
                    app.dialogs.close::<Jobs>();
                    app.fail(failure);
                }
                _ => {}
            }
            app.after(POLL, App::poll_jobs);
        });
    }
}
