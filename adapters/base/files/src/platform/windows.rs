use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::os::windows::fs::{OpenOptionsExt, symlink_dir, symlink_file};
use std::path::{Path, PathBuf};

const OPEN_REPARSE_POINT: u32 = 0x0020_0000;
const PROGRAM_EXTENSIONS: [&str; 4] = ["com", "exe", "bat", "cmd"];

/// Options that follow no link.
pub fn careful_options(_mode: u32) -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags(OPEN_REPARSE_POINT);
    options
}

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// A folder's read-only mark forbids nothing.
pub fn mode(metadata: &Metadata) -> u32 {
    match metadata {
        _ if metadata.is_dir() => 0o777,
        _ if metadata.permissions().readonly() => 0o444,
        _ => 0o666,
    }
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = path.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    fs::set_permissions(path, permissions)
}

pub fn owner(_: &Metadata) -> u32 {
    0
}

pub fn keep_owner(_: &File, _former: &Metadata) {}

/// The volume and the number of the file at `path`, and how many names it has. One that cannot be opened
/// is taken to be like no other.
pub fn inode(path: &Path, _: &Metadata) -> ((u64, u64), u64) {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    match winapi_util::Handle::from_path_any(path).and_then(winapi_util::file::information) {
        Ok(file) => ((file.volume_serial_number(), file.file_index()), file.number_of_links()),
        Err(_) => ((u64::MAX, BuildHasherDefault::<DefaultHasher>::new().hash_one(path)), 1),
    }
}

pub fn is_program(path: &Path) -> bool {
    path.is_file() && path.extension().is_some_and(|end| PROGRAM_EXTENSIONS.iter().any(|it| end.eq_ignore_ascii_case(it)))
}

/// Only the read-only mark is looked at. An access list shows itself when the write is tried.
pub fn check_writable(path: &Path) -> io::Result<()> {
    if mode(&path.metadata()?) & 0o200 == 0 { Err(io::ErrorKind::PermissionDenied.into()) } else { Ok(()) }
}

pub fn can_enter(folder: &Path) -> bool {
    folder.read_dir().is_ok()
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    if link.with_file_name(target).is_dir() { symlink_dir(target, link) } else { symlink_file(target, link) }
}

/// A name in a folder that exists, as the folder spells it: `GIT~1` and `.GIT.` both reach `.git`.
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

/// NTFS logs a rename by itself.
pub(crate) fn sync_folder(_folder: &Path) {}

pub(crate) fn exchange(_first: &Path, _second: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
