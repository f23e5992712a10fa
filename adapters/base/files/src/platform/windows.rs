//! The file operations of Windows.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::os::windows::fs::{OpenOptionsExt, symlink_dir, symlink_file};
use std::path::{Path, PathBuf};

/// The flag that opens a link itself, and not its target.
const OPEN_REPARSE_POINT: u32 = 0x0020_0000;
const PROGRAM_EXTENSIONS: [&str; 4] = ["com", "exe", "bat", "cmd"];

/// Returns options that follow no link.
pub fn no_follow_options(_mode: u32) -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags(OPEN_REPARSE_POINT);
    options
}

/// Creates a folder and any missing parent. It inherits its parent's access list.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// The Unix mode that is nearest to a file's read-only mark. On a folder, that mark forbids nothing.
pub fn mode(metadata: &Metadata) -> u32 {
    if metadata.is_dir() {
        0o777
    } else if metadata.permissions().readonly() {
        0o444
    } else {
        0o666
    }
}

/// Sets the read-only mark, which is all of a mode that Windows can keep.
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = path.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    fs::set_permissions(path, permissions)
}

/// Returns 0, because owners are not tracked on Windows.
pub fn owner(_: &Metadata) -> u32 {
    0
}

pub fn keep_owner(_: &File, _former: &Metadata) {}

pub fn keep_attributes(_: &File, _former: &Path) {}

/// Returns the volume and file numbers that identify the file at `path`, and its number of hard links. A file that
/// cannot be opened gets a number of its own, made from its path.
pub fn inode(path: &Path, _: &Metadata) -> ((u64, u64), u64) {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    match winapi_util::Handle::from_path_any(path).and_then(winapi_util::file::information) {
        Ok(file) => ((file.volume_serial_number(), file.file_index()), file.number_of_links()),
        Err(_) => ((u64::MAX, BuildHasherDefault::<DefaultHasher>::new().hash_one(path)), 1),
    }
}

/// Whether `path` is a file with an extension that Windows runs.
pub fn is_program(path: &Path) -> bool {
    let Some(extension) = path.extension() else { return false };
    path.is_file() && PROGRAM_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// Fails if the file is marked as read-only. A refusal by its access list shows only when the write is tried.
pub fn check_writable(path: &Path) -> io::Result<()> {
    let is_read_only = mode(&path.metadata()?) & 0o200 == 0;
    if is_read_only {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    Ok(())
}

/// Whether a folder can be listed.
pub fn can_enter(folder: &Path) -> bool {
    folder.read_dir().is_ok()
}

/// Creates a link. Windows needs to be told whether the target is a folder.
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    if link.with_file_name(target).is_dir() { symlink_dir(target, link) } else { symlink_file(target, link) }
}

/// Rewrites a path as the file system spells it, because `GIT~1` and `.GIT.` both reach `.git`.
pub(crate) fn normalize_spelling(path: &mut PathBuf) {
    if let Ok(real) = dunce::canonicalize(&*path).or_else(|_| std::path::absolute(&*path)) {
        *path = real;
    }
}

/// Windows cannot lock a folder, so a file in the temporary folder is locked in its place.
pub(crate) fn open_folder_to_lock(folder: &Path) -> io::Result<File> {
    let ((volume, index), _) = inode(folder, &folder.metadata()?);
    let name = std::env::temp_dir().join(format!("crush-rs-{volume:x}-{index:x}.lock"));
    OpenOptions::new().create(true).truncate(false).write(true).open(name)
}

/// Does nothing, because NTFS logs a rename by itself.
pub(crate) fn sync_folder(_folder: &Path) {}

/// Always fails, because Windows cannot swap two names in one step.
pub(crate) fn exchange(_first: &Path, _second: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Always false, because Windows by itself refuses to replace a file that another program is writing.
pub fn is_open_for_writing(_path: &Path) -> bool {
    false
}
