use std::fs::File;
use std::io::BufReader;

use anyhow::Result;
use ocl_testkit::{example, output_of};

use crate::rig::must_share;

#[test]
fn particles_draws_arms_that_the_kernel_has_wound_up() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("out.png");
    let output = output_of(example("particles").arg(&path));
    let text = String::from_utf8(output.stdout)?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(text.contains("mode: shared\n") || (!must_share() && text.contains("mode: copied\n")));

    let mut reader = png::Decoder::new(BufReader::new(File::open(path)?)).read_info()?;
    let mut pixels = vec![0; 4 * 512 * 512];
    reader.next_frame(&mut pixels)?;
    let glow = |radius: f32, angle: f32| {
        let [x, y] =
            [angle.cos(), -angle.sin()].map(|part| (256.0 + 256.0 * radius * part) as usize);
        let patch = (y - 4..y + 4).flat_map(|y| (x - 4..x + 4).map(move |x| 4 * (512 * y + x)));
        patch.map(|at| u32::from(pixels[at + 2])).sum::<u32>()
    };
    // An arm starts at the angle 0.15, and each particle travels 0.96 along its orbit.
    for radius in [0.4, 0.6, 0.8] {
        let arm = 0.15 + 0.96 / radius;
        assert!(glow(radius, arm) > 3 * glow(radius, arm + 1.05), "no arm at radius {radius}");
    }
    Ok(())
}

#[test]
fn particles_says_how_to_call_it() {
    let output = output_of(&mut example("particles"));
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("usage: particles OUT.png"));
}
