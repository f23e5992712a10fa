//! The system's clipboard, which is reached through the first helper program that works.

use crush_domain::failure::Failure;
use crush_ports::desktop::{Clipboard, Pasted};

use crate::images;
use crate::program::ProgramRunner;
use crate::system::{ClipboardTool, System};

pub(crate) struct SystemClipboard {
    pub runner: ProgramRunner,
}

impl SystemClipboard {
    /// Returns this system's tools in the order in which to try them, without those whose display server is missing.
    fn usable_tools(&self) -> impl Iterator<Item = &ClipboardTool> {
        let tools = System::CURRENT.clipboard_tools().iter();
        tools.filter(|tool| tool.display_variable.is_none_or(|name| self.runner.env().path(name).is_some()))
    }
}

impl Clipboard for SystemClipboard {
    fn copy(&self, text: &str) -> Result<(), Failure> {
        for tool in self.usable_tools() {
            let result = self.runner.run(tool.copy, text.as_bytes());
            if result.is_ok() {
                return Ok(());
            }
        }
        Err(no_tool_worked())
    }

    fn paste(&self) -> Result<Pasted, Failure> {
        for tool in self.usable_tools() {
            // The format is checked, because xclip returns whatever the clipboard holds when it is asked for an image.
            if let Ok(bytes) = self.runner.run(tool.paste_image, b"")
                && image::guess_format(&bytes).is_ok()
            {
                let media = images::encode_for_sending(&bytes)
                    .map_err(|cause| Failure::new(format!("cannot paste the image: {cause}")))?;
                return Ok(Pasted::Image(media));
            }
            if let Ok(bytes) = self.runner.run(tool.paste, b"") {
                return Ok(Pasted::Text(String::from_utf8_lossy(&bytes).into()));
            }
        }
        Err(no_tool_worked())
    }
}

fn no_tool_worked() -> Failure {
    Failure::new("the system's clipboard is empty or out of reach")
        .hint("on Linux and the BSDs it takes wl-clipboard or xclip, and in Termux termux-api")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_and_images_pass_through_the_displays_tool() {
        let dir = tempfile::tempdir().unwrap();
        let xclip = [("xclip", "if [ \"$3\" = -out ]; then cat held; else cat > held; fi")];
        let without_display = SystemClipboard { runner: ProgramRunner::with_fakes(dir.path(), &xclip, &[]) };
        assert!(without_display.copy("no display").is_err());

        let displays = [("DISPLAY", ":9"), ("WAYLAND_DISPLAY", "w")];
        let clipboard = SystemClipboard { runner: ProgramRunner::with_fakes(dir.path(), &xclip, &displays) };
        clipboard.copy("한 line").unwrap();
        assert_eq!(clipboard.paste(), Ok(Pasted::Text("한 line".into())));
        image::RgbImage::new(2, 2).save_with_format(dir.path().join("held"), image::ImageFormat::Png).unwrap();
        assert!(matches!(clipboard.paste(), Ok(Pasted::Image(media)) if media.mime_type == "image/png"));
    }
}
