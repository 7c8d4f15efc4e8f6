//! A matrix product in tiles of local memory, for sizes that are no multiple of the tile.

use ocl_hl::{Buffer, In, Local, Out, Program, Queue, Result, WorkSize};

const SOURCE: &str = "
kernel void matmul(uint rows, uint inner, uint columns, global const float* a, global const float* b,
                   global float* product, local float* a_tile, local float* b_tile) {
    uint x = get_local_id(0), y = get_local_id(1), side = get_local_size(0);
    uint column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (uint start = 0; start < inner; start += side) {
        a_tile[y * side + x] = row < rows && start + x < inner ? a[row * inner + start + x] : 0;
        b_tile[y * side + x] = column < columns && start + y < inner ? b[(start + y) * columns + column] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint k = 0; k < side; k++) sum += a_tile[y * side + k] * b_tile[k * side + x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < rows && column < columns) product[row * columns + column] = sum;
}";

type Params = (u32, u32, u32, In<f32>, In<f32>, Out<f32>, Local<f32>, Local<f32>);

const ROWS: usize = 45;
const INNER: usize = 37;
const COLUMNS: usize = 29;

fn main() -> Result<()> {
    let queue = Queue::auto()?;
    let matmul = Program::build(queue.context(), SOURCE)?.kernel::<Params>("matmul")?;
    let side = matmul.max_local_size(queue.device())?.isqrt().min(16);

    // Small integers, so that the sums are exact in any order.
    let a: Vec<f32> = (0..ROWS * INNER).map(|at| (at % 7) as f32 - 3.0).collect();
    let b: Vec<f32> = (0..INNER * COLUMNS).map(|at| (at % 5) as f32 - 2.0).collect();
    let (on_a, on_b) = (Buffer::from_slice(&queue, &a)?, Buffer::from_slice(&queue, &b)?);
    let mut product = Buffer::zeroed(&queue, ROWS * COLUMNS)?;

    let size = WorkSize::new([COLUMNS, ROWS]).local([side, side]).rounded_up();
    let tile = Local::new(side * side);
    let args = (ROWS as u32, INNER as u32, COLUMNS as u32, &on_a, &on_b, &mut product, tile, tile);
    // SAFETY: the kernel checks every index against the sizes, and a tile has a place for each
    // work-item of its group.
    unsafe { matmul.launch(&queue, size, args) }?;

    for (at, value) in product.to_vec(&queue)?.into_iter().enumerate() {
        let (row, column) = (at / COLUMNS, at % COLUMNS);
        let expected: f32 = (0..INNER).map(|k| a[row * INNER + k] * b[k * COLUMNS + column]).sum();
        assert_eq!(value, expected, "row {row}, column {column}");
    }
    println!("{ROWS}×{INNER} times {INNER}×{COLUMNS} is right on {}", queue.device());
    Ok(())
}
