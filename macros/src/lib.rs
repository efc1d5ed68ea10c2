//! The kernel attribute and the DeviceCopy derive of Warpsmith.
