//! The helper programs that each kind of system has.

type Words = &'static [&'static str];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum System {
    /// Linux and the BSDs.
    Freedesktop,
    Illumos,
    Mac,
    Termux,
    Windows,
}

pub(crate) struct ClipboardTool {
    /// The variable that shows that its display is there, if it needs one.
    pub display: Option<&'static str>,
    pub copy: Words,
    pub paste: Words,
    pub paste_image: Words,
}

const MAC_TOOL: ClipboardTool =
    ClipboardTool { display: None, copy: &["pbcopy"], paste: &["pbpaste"], paste_image: &["pngpaste", "-"] };

/// The last is for a virtual machine that lends its Mac's.
const DISPLAY_TOOLS: [ClipboardTool; 4] = [
    ClipboardTool {
        display: Some("WAYLAND_DISPLAY"),
        copy: &["wl-copy", "--type", "text/plain"],
        paste: &["wl-paste", "--no-newline", "--type", "text"],
        paste_image: &["wl-paste", "--type", "image/png"],
    },
    ClipboardTool {
        display: Some("DISPLAY"),
        copy: &["xclip", "-selection", "clipboard"],
        paste: &["xclip", "-selection", "clipboard", "-out"],
        paste_image: &["xclip", "-selection", "clipboard", "-out", "-target", "image/png"],
    },
    ClipboardTool {
        display: Some("DISPLAY"),
        copy: &["xsel", "--clipboard", "--input"],
        paste: &["xsel", "--clipboard", "--output"],
        paste_image: &[],
    },
    MAC_TOOL,
];

/// Text comes on stdin, never in the script. Both streams would otherwise be in a legacy code page.
macro_rules! powershell {
    ($($line:literal)*) => {
        &["powershell", "-NoProfile", "-NonInteractive", "-Command", concat!(
            "$ErrorActionPreference = 'Stop'; $out = [Console]::OpenStandardOutput(); ",
            "$text = [IO.StreamReader]::new([Console]::OpenStandardInput()).ReadToEnd(); ",
            $($line),*
        )]
    };
}

const WINDOWS_TOOL: ClipboardTool = ClipboardTool {
    display: None,
    copy: powershell!("Set-Clipboard -Value $text"),
    paste: powershell!(
        "$bytes = [Text.Encoding]::UTF8.GetBytes((Get-Clipboard -Raw)); $out.Write($bytes, 0, $bytes.Length)"
    ),
    paste_image: powershell!(
        "$png = [IO.MemoryStream]::new(); "
        "(Get-Clipboard -Format Image).Save($png, [Drawing.Imaging.ImageFormat]::Png); $png.WriteTo($out)"
    ),
};

/// A toast must name a registered application, so it is PowerShell's.
const WINDOWS_TOAST: Words = powershell!(
    "$toasts = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]; "
    "$xml = $toasts::GetTemplateContent('ToastText02'); $lines = $text.Split([char]10, 2); "
    "0, 1 | ForEach-Object { $xml.GetElementsByTagName('text').Item($_).InnerText = $lines[$_] }; "
    r"$toasts::CreateToastNotifier('{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe').Show($xml)"
);

const APPLE_SCRIPT: &str = "on run words\ndisplay notification (item 2 of words) with title (item 1 of words)\nend run";

impl System {
    pub(crate) const THIS: Self = match std::env::consts::OS.as_bytes() {
        b"windows" => Self::Windows,
        b"macos" => Self::Mac,
        b"android" => Self::Termux,
        b"illumos" => Self::Illumos,
        _ => Self::Freedesktop,
    };

    pub(crate) fn clipboard_tools(self) -> &'static [ClipboardTool] {
        match self {
            Self::Freedesktop | Self::Illumos => &DISPLAY_TOOLS,
            Self::Mac => &[MAC_TOOL],
            Self::Termux => &[ClipboardTool {
                display: None,
                copy: &["termux-clipboard-set"],
                paste: &["termux-clipboard-get"],
                paste_image: &[],
            }],
            Self::Windows => &[WINDOWS_TOOL],
        }
    }

    /// The address comes last.
    pub(crate) const fn opener(self) -> Words {
        match self {
            Self::Freedesktop | Self::Illumos => &["xdg-open"],
            Self::Mac => &["open"],
            Self::Termux => &["termux-open"],
            // `start` would take an `&` in the address for the end of its command.
            Self::Windows => &["rundll32", "url.dll,FileProtocolHandler"],
        }
    }

    /// The words of a command that shows a notification, and its input.
    pub(crate) fn notification(self, title: &str, body: &str) -> Option<(Vec<String>, String)> {
        let owned = |words: &[&str]| words.iter().map(|&word| word.to_owned()).collect();
        // Notification servers read the body as markup.
        let plain = body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\\', "\\\\");
        Some(match self {
            Self::Freedesktop => (owned(&["notify-send", "--app-name", "Crush", "--", title, &plain]), String::new()),
            Self::Illumos => return None,
            Self::Mac => (owned(&["osascript", "-e", APPLE_SCRIPT, "--", title, body]), String::new()),
            Self::Termux => (owned(&["termux-notification", &format!("--title={title}")]), body.to_owned()),
            Self::Windows => (owned(WINDOWS_TOAST), format!("{}\n{body}", title.replace('\n', " "))),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_notifications_text_is_never_part_of_a_script() {
        let body = "$(x) '";
        for system in [System::Freedesktop, System::Mac, System::Termux, System::Windows] {
            let (words, input) = system.notification("Done", body).unwrap();
            let holders: Vec<_> = words.iter().filter(|word| word.contains(body)).collect();
            assert!(holders == [body] || (holders.is_empty() && input.ends_with(body)), "{system:?}");
        }
        assert_eq!(System::Illumos.notification("Done", body), None);
    }
}
