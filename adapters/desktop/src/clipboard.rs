//! The system's clipboard.

use crush_domain::failure::Failure;
use crush_ports::desktop::{Clipboard, Pasted};

use crate::images;
use crate::program::Programs;
use crate::system::{ClipboardTool, System};

pub(crate) struct SystemClipboard(pub Programs);

impl SystemClipboard {
    fn with_any<T>(&self, attempt: impl FnMut(&ClipboardTool) -> Option<T>) -> Result<T, Failure> {
        let mut usable = System::THIS
            .clipboard_tools()
            .iter()
            .filter(|tool| tool.display.is_none_or(|variable| self.0.is_set(variable)));
        usable.find_map(attempt).ok_or_else(|| {
            Failure::new("the system's clipboard is empty or out of reach")
                .hint("on Linux and the BSDs it takes wl-clipboard or xclip, and in Termux termux-api")
        })
    }
}

impl Clipboard for SystemClipboard {
    fn copy(&self, text: &str) -> Result<(), Failure> {
        self.with_any(|tool| self.0.run(tool.copy, text.as_bytes()).ok().map(drop))
    }

    fn paste(&self) -> Result<Pasted, Failure> {
        self.with_any(|tool| {
            // Asked for an image, xclip gives whatever there is.
            match self.0.run(tool.paste_image, b"").ok().filter(|bytes| image::guess_format(bytes).is_ok()) {
                Some(bytes) => Some(
                    images::fit_to_send(bytes)
                        .map(Pasted::Image)
                        .map_err(|cause| Failure::new(format!("cannot paste the image: {cause}"))),
                ),
                None => {
                    self.0.run(tool.paste, b"").ok().map(|text| Ok(Pasted::Text(String::from_utf8_lossy(&text).into())))
                }
            }
        })?
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::stand_ins;

    #[test]
    fn text_and_images_pass_through_the_displays_tool() {
        let dir = tempfile::tempdir().unwrap();
        let xclip = [("xclip", "if [ \"$3\" = -out ]; then cat held; else cat > held; fi")];
        assert!(SystemClipboard(stand_ins(dir.path(), &xclip, &[])).copy("no display").is_err());

        let clipboard = SystemClipboard(stand_ins(dir.path(), &xclip, &[("DISPLAY", ":9"), ("WAYLAND_DISPLAY", "w")]));
        clipboard.copy("한 line").unwrap();
        assert_eq!(clipboard.paste(), Ok(Pasted::Text("한 line".into())));
        image::RgbImage::new(2, 2).save_with_format(dir.path().join("held"), image::ImageFormat::Png).unwrap();
        assert!(matches!(clipboard.paste(), Ok(Pasted::Image(media)) if media.mime_type == "image/png"));
    }
}
