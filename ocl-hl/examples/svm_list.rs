//! A linked list in shared virtual memory: the host links it, a kernel reverses it in place, and
//! the host follows the new pointers.

use bytemuck::{Pod, Zeroable};
use ocl_hl::{InOut, Linked, Program, Queue, Result, Svm, SvmKind, SvmPtr};

const SOURCE: &str = "
typedef struct Node { global struct Node* next; ulong value; } Node;
typedef struct { global Node* first; } List;

kernel void reverse(global List* list) {
    global Node *done = 0, *node = list->first;
    while (node) {
        global Node* rest = node->next;
        node->next = done;
        done = node;
        node = rest;
    }
    list->first = done;
}";

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Node {
    next: SvmPtr<Node>,
    value: usize,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct List {
    first: SvmPtr<Node>,
}

const LEN: usize = 101;

fn main() -> Result<()> {
    let queue = Queue::auto()?;
    let mut nodes = Svm::<Node>::zeroed(&queue, SvmKind::Coarse, LEN)?;
    let reverse = Program::build(queue.context(), SOURCE)?.kernel::<(InOut<List>,)>("reverse")?;

    // Each value goes in front of the last one, in a node far from its neighbours.
    let mut first = SvmPtr::NULL;
    for value in 0..LEN {
        let at = value * 37 % LEN;
        nodes.map_mut(&queue, at..=at)?[0] = Node { next: first, value };
        first = nodes.pointer_to(at)?;
    }
    let mut list = Svm::from_slice(&queue, SvmKind::Coarse, &[List { first }])?;

    // SAFETY: one work-item follows pointers that all lead into `nodes`, and end in null.
    unsafe { reverse.launch_task(&queue, (Linked::new(&mut list).writes(&mut nodes),)) }?;

    let mapped = nodes.map(&queue, ..)?;
    let follow = |pointer| nodes.index_of(pointer).map(|at| mapped[at]);
    let walk =
        std::iter::successors(follow(list.to_vec(&queue)?[0].first), |node| follow(node.next));
    assert!(walk.map(|node| node.value).eq(0..LEN));
    println!("{LEN} nodes were reversed on {}", queue.device());
    Ok(())
}
