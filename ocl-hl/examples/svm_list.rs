//! A linked list in shared virtual memory: the host links it, a kernel reverses it in place, and
//! the host follows the new pointers.

use bytemuck::{Pod, Zeroable};
use ocl_hl::{InOut, Linked, Program, Queue, Result, Svm, SvmKind, SvmPtr};

const SOURCE: &str = "
typedef struct Node { global struct Node* next; ulong value; } Node;

kernel void reverse(global Node* head) {
    global Node *done = head, *node = head->next;
    while (node != head) {
        global Node* rest = node->next;
        node->next = done;
        done = node;
        node = rest;
    }
    head->next = done;
}";

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Node {
    next: SvmPtr<Node>,
    value: usize,
}

const LEN: usize = 101;

fn main() -> Result<()> {
    let queue = Queue::auto()?;
    // The list is a ring, from a head in one allocation through the nodes in another.
    let mut head = Svm::<Node>::zeroed(&queue, SvmKind::Coarse, 1)?;
    let mut nodes = Svm::<Node>::zeroed(&queue, SvmKind::Coarse, LEN)?;
    let reverse = Program::build(queue.context(), SOURCE)?.kernel::<(InOut<Node>,)>("reverse")?;

    // Each value goes in front of the last one, in a node far from its neighbours.
    let mut next = head.pointer_to(0)?;
    for value in 0..LEN {
        let at = value * 37 % LEN;
        nodes.map_mut(&queue, at..=at)?[0] = Node { next, value };
        next = nodes.pointer_to(at)?;
    }
    head.map_mut(&queue, ..)?[0].next = next;

    // SAFETY: one work-item follows pointers that all lead into `nodes`, or back to the head.
    unsafe { reverse.launch_task(&queue, (Linked::new(&mut head).writes(&mut nodes),)) }?;

    let (first, mapped) = (head.map(&queue, ..)?[0].next, nodes.map(&queue, ..)?);
    let follow = |pointer| nodes.index_of(pointer).map(|at| mapped[at]);
    let walk = std::iter::successors(follow(first), |node| follow(node.next));
    assert!(walk.map(|node| node.value).eq(0..LEN));
    println!("{LEN} nodes were reversed on {}", queue.device());
    Ok(())
}
