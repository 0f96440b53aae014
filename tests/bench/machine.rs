//! How much of the processors' time the hypervisor gave to other virtual machines.
//! Tail latencies rise and fall with it.

pub struct Ticks {
    all: f64,
    stolen: f64,
}

impl Ticks {
    pub fn now() -> Self {
        let stat = std::fs::read_to_string("/proc/stat").unwrap();
        // Of the columns up to `steal`, none is counted in another.
        let columns = stat.split_whitespace().skip(1).take(8);
        let ticks: Vec<f64> = columns.map(|it| it.parse().unwrap()).collect();
        Self { all: ticks.iter().sum(), stolen: ticks[7] }
    }

    /// In percent.
    pub fn stolen_since(&self) -> f64 {
        let now = Self::now();
        100.0 * (now.stolen - self.stolen) / (now.all - self.all).max(1.0)
    }
}
