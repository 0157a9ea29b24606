//! The system's allocator, with huge pages for large blocks, as NumPy has for its arrays.
//!
//! Touching fresh memory 4 KiB at a time costs more than reading a file into it. The Python module
//! links this crate, and so allocates the same way.

#![allow(unsafe_code, reason = "an allocator cannot be written without it")]

use std::alloc::{GlobalAlloc, Layout, System};

/// A block's last huge page may be nearly unused, which wastes at most a quarter of this.
const LARGE: usize = 8 << 20;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

struct HugePages;

fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if size >= LARGE && !block.is_null() {
        // SAFETY: this advice changes no contents, and the pages of the block are mapped. It
        // covers them all, since a mapping that it split could no longer grow in place.
        unsafe {
            let before = block.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(block.wrapping_sub(before).cast(), before + size, libc::MADV_HUGEPAGE);
        }
    }
    block
}

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        advised(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(block, layout) }
    }
}
