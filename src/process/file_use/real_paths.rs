//! Follows the links in a path that may not exist, and tells which links those were.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

/// The kernel gives up after as many.
const MOST_LINKS: usize = 40;

/// Remembers each folder, since a compiler tries every header in every folder.
#[derive(Default)]
pub struct RealPaths {
    folders: HashMap<OsString, (Vec<PathBuf>, PathBuf)>,
}

impl RealPaths {
    /// Returns the links on the way through an absolute path, and where it ends.
    pub fn follow(&mut self, path: &Path) -> (Vec<PathBuf>, PathBuf) {
        self.follow_at_most(path, MOST_LINKS)
    }

    /// Returns where the path's last name lies, even if that is a link.
    pub fn of_name(&mut self, path: &Path) -> PathBuf {
        match path.parent().zip(path.file_name()) {
            Some((folder, name)) => self.folder(folder, MOST_LINKS).1.join(name),
            None => self.follow(path).1,
        }
    }

    fn follow_at_most(&mut self, path: &Path, most_links: usize) -> (Vec<PathBuf>, PathBuf) {
        let (Some(folder), Some(last)) = (path.parent(), path.components().next_back()) else {
            return (Vec::new(), path.to_owned());
        };
        let (mut links, mut real) = self.folder(folder, most_links);
        if last == Component::ParentDir {
            real.pop();
            return (links, real);
        }
        let named = real.join(last);
        let Some(target) = named.read_link().ok().filter(|_| most_links > 0) else {
            return (links, named);
        };
        let (further, end) = self.follow_at_most(&real.join(target), most_links - 1);
        links.push(named);
        links.extend(further);
        links.truncate(MOST_LINKS);
        (links, end)
    }

    fn folder(&mut self, folder: &Path, most_links: usize) -> (Vec<PathBuf>, PathBuf) {
        if let Some(known) = self.folders.get(folder.as_os_str()) {
            return known.clone();
        }
        let followed = self.follow_at_most(folder, most_links);
        self.folders.insert(folder.into(), followed.clone());
        followed
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn links_are_followed_as_the_kernel_would_even_to_a_file_that_is_not_there() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        std::fs::create_dir_all(root.join("src/deep")).unwrap();
        for (link, target) in [("include", "src/deep"), ("src/a.h", "b.h"), ("loop", "loop/x")] {
            symlink(target, root.join(link)).unwrap();
        }
        let mut paths = RealPaths::default();
        let spelled = root.join("./include/../a.h");
        let links = vec![root.join("include"), root.join("src/a.h")];
        assert_eq!(paths.follow(&spelled), (links, root.join("src/b.h")));
        assert_eq!(paths.of_name(&spelled), root.join("src/a.h"));
        assert!(paths.follow(&root.join("loop")).1.starts_with(&root));
    }
}
