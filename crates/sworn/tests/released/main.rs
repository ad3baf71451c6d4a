//! What has been released keeps working. Add to these files, and change nothing that is in them.

mod files;
mod format2;
mod program;
mod surface;
