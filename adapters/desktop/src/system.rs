//! The commands that reach the clipboard, the browser and notifications on each operating system.

/// A program and its arguments.
type Argv = &'static [&'static str];

/// A family of operating systems that have the same helper programs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum System {
    /// Linux and the BSDs.
    Freedesktop,
    Illumos,
    Mac,
    Termux,
    Windows,
}

/// The commands of one clipboard program.
pub(crate) struct ClipboardTool {
    /// If the tool needs a display server, this environment variable is set while that server is available.
    pub display_variable: Option<&'static str>,
    pub copy: Argv,
    pub paste: Argv,
    /// This is empty if the tool cannot paste images.
    pub paste_image: Argv,
}

/// A command that shows one notification.
#[derive(Debug, PartialEq)]
pub(crate) struct NotifyCommand {
    pub argv: Vec<String>,
    pub stdin: String,
}

impl NotifyCommand {
    fn new(argv: &[&str], stdin: &str) -> Self {
        Self { argv: argv.iter().map(|&argument| argument.to_owned()).collect(), stdin: stdin.to_owned() }
    }
}

const MAC_TOOL: ClipboardTool =
    ClipboardTool { display_variable: None, copy: &["pbcopy"], paste: &["pbpaste"], paste_image: &["pngpaste", "-"] };

/// The tools for Wayland and X11. The Mac's tool comes last, because a virtual machine on a Mac may provide it.
const UNIX_TOOLS: [ClipboardTool; 4] = [
    ClipboardTool {
        display_variable: Some("WAYLAND_DISPLAY"),
        copy: &["wl-copy", "--type", "text/plain"],
        paste: &["wl-paste", "--no-newline", "--type", "text"],
        paste_image: &["wl-paste", "--type", "image/png"],
    },
    ClipboardTool {
        display_variable: Some("DISPLAY"),
        copy: &["xclip", "-selection", "clipboard"],
        paste: &["xclip", "-selection", "clipboard", "-out"],
        paste_image: &["xclip", "-selection", "clipboard", "-out", "-target", "image/png"],
    },
    ClipboardTool {
        display_variable: Some("DISPLAY"),
        copy: &["xsel", "--clipboard", "--input"],
        paste: &["xsel", "--clipboard", "--output"],
        paste_image: &[],
    },
    MAC_TOOL,
];

/// Builds a PowerShell command whose script finds its input in `$text` and writes bytes to `$out`. Text is never put in
/// the script itself. The streams are opened directly, because PowerShell's own use a legacy code page.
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
    display_variable: None,
    copy: powershell!("Set-Clipboard -Value $text"),
    paste: powershell!(
        "$bytes = [Text.Encoding]::UTF8.GetBytes((Get-Clipboard -Raw)); $out.Write($bytes, 0, $bytes.Length)"
    ),
    paste_image: powershell!(
        "$png = [IO.MemoryStream]::new(); "
        "(Get-Clipboard -Format Image).Save($png, [Drawing.Imaging.ImageFormat]::Png); $png.WriteTo($out)"
    ),
};

/// Shows a toast whose title is the first line of the input. A toast must name a registered application, so this one
/// names PowerShell.
const WINDOWS_TOAST: Argv = powershell!(
    "$toasts = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]; "
    "$xml = $toasts::GetTemplateContent('ToastText02'); $lines = $text.Split([char]10, 2); "
    "0, 1 | ForEach-Object { $xml.GetElementsByTagName('text').Item($_).InnerText = $lines[$_] }; "
    r"$toasts::CreateToastNotifier('{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe').Show($xml)"
);

const MAC_NOTIFY_SCRIPT: &str =
    "on run words\ndisplay notification (item 2 of words) with title (item 1 of words)\nend run";

impl System {
    /// The system that this program was built for.
    pub(crate) const CURRENT: Self = match std::env::consts::OS.as_bytes() {
        b"windows" => Self::Windows,
        b"macos" => Self::Mac,
        b"android" => Self::Termux,
        b"illumos" => Self::Illumos,
        _ => Self::Freedesktop,
    };

    /// Returns the clipboard tools in the order in which to try them.
    pub(crate) fn clipboard_tools(self) -> &'static [ClipboardTool] {
        match self {
            Self::Freedesktop | Self::Illumos => &UNIX_TOOLS,
            Self::Mac => &[MAC_TOOL],
            Self::Termux => &[ClipboardTool {
                display_variable: None,
                copy: &["termux-clipboard-set"],
                paste: &["termux-clipboard-get"],
                paste_image: &[],
            }],
            Self::Windows => &[WINDOWS_TOOL],
        }
    }

    /// Returns the command that opens a page. The caller adds the address as its last argument.
    pub(crate) const fn open_command(self) -> Argv {
        match self {
            Self::Freedesktop | Self::Illumos => &["xdg-open"],
            Self::Mac => &["open"],
            Self::Termux => &["termux-open"],
            // `start` would take an `&` in the address for the end of its command.
            Self::Windows => &["rundll32", "url.dll,FileProtocolHandler"],
        }
    }

    /// Returns the command that shows a notification, or `None` if the system has no notifications.
    pub(crate) fn notify_command(self, title: &str, body: &str) -> Option<NotifyCommand> {
        let command = match self {
            Self::Freedesktop => {
                NotifyCommand::new(&["notify-send", "--app-name", "Crush", "--", title, &escape_markup(body)], "")
            }
            Self::Illumos => return None,
            Self::Mac => NotifyCommand::new(&["osascript", "-e", MAC_NOTIFY_SCRIPT, "--", title, body], ""),
            Self::Termux => NotifyCommand::new(&["termux-notification", &format!("--title={title}")], body),
            Self::Windows => NotifyCommand::new(WINDOWS_TOAST, &format!("{}\n{body}", title.replace('\n', " "))),
        };
        Some(command)
    }
}

/// Escapes the body of a notification, which Freedesktop's notification servers read as markup.
fn escape_markup(body: &str) -> String {
    body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\\', "\\\\")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_notifications_text_is_never_part_of_a_script() {
        let body = "$(x) '";
        for system in [System::Freedesktop, System::Mac, System::Termux, System::Windows] {
            let command = system.notify_command("Done", body).unwrap();
            let arguments_with_body: Vec<_> = command.argv.iter().filter(|argument| argument.contains(body)).collect();
            let is_own_argument = arguments_with_body == [body];
            let is_only_on_stdin = arguments_with_body.is_empty() && command.stdin.ends_with(body);
            assert!(is_own_argument || is_only_on_stdin, "{system:?}");
        }
        assert_eq!(System::Illumos.notify_command("Done", body), None);
    }
}
