//! The dot products of the remembered steps, and the two-loop recursion on them.

use std::collections::VecDeque;

/// A search direction, as coefficients.
pub struct Direction {
    /// Whether its parts that lead uphill are dropped.
    pub downhill: bool,
    /// The coefficient of `g`.
    pub gradient: f64,
    /// A memory, and the coefficients of its `s` and its `y`.
    pub memories: Vec<(usize, f64, f64)>,
}

/// What the remembered steps show of the objective's curvature.
pub struct Curvature {
    /// The memories in use, oldest first.
    order: VecDeque<usize>,
    /// `s_i · y_j`, for `i` no newer than `j`.
    sy: Vec<Vec<f64>>,
    /// `y_i · y_j`.
    yy: Vec<Vec<f64>>,
    /// `[s_i · g, y_i · g]`.
    with_gradient: Vec<[f64; 2]>,
}

impl Curvature {
    pub fn new(memories: usize) -> Self {
        Self {
            order: VecDeque::new(),
            sy: vec![vec![0.0; memories]; memories],
            yy: vec![vec![0.0; memories]; memories],
            with_gradient: vec![[0.0; 2]; memories],
        }
    }

    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    pub fn forget(&mut self) {
        self.order.clear();
    }

    /// Takes a free memory, or the oldest, for a new step, and gives all in use, oldest first.
    pub fn open(&mut self) -> &[usize] {
        let free = (0..self.sy.len()).find(|memory| !self.order.contains(memory));
        let newest = free.or_else(|| self.order.pop_front()).expect("there is at least one memory");
        self.order.push_back(newest);
        self.order.make_contiguous()
    }

    /// Takes `[[s·y_new, s·g], [y·y_new, y·g]]` for each memory that [`Self::open`] gave.
    pub fn record(&mut self, products: &[[[f64; 2]; 2]]) {
        let newest = *self.order.back().expect("a memory is open");
        for (&i, [of_s, of_y]) in self.order.iter().zip(products) {
            self.sy[i][newest] = of_s[0];
            (self.yy[i][newest], self.yy[newest][i]) = (of_y[0], of_y[0]);
            self.with_gradient[i] = [of_s[1], of_y[1]];
        }
        // Partial labels make the loss non-convex, and then a step can show no positive curvature.
        if self.sy[newest][newest] <= 0.0 || self.yy[newest][newest] <= 0.0 {
            self.order.pop_back();
        }
    }

    /// The two-loop recursion, on coefficients. With no memory it is a step of length 1 downhill.
    pub fn direction(&self, gradient_norm: f64, downhill: bool) -> Direction {
        let Some(&newest) = self.order.back() else {
            return Direction { downhill, gradient: -1.0 / gradient_norm, memories: Vec::new() };
        };
        let order: Vec<usize> = self.order.iter().copied().collect();
        let mut alpha = vec![0.0; self.sy.len()];
        for (age, &i) in order.iter().enumerate().rev() {
            let newer: f64 = order[age + 1..].iter().map(|&j| alpha[j] * self.sy[i][j]).sum();
            alpha[i] = (self.with_gradient[i][0] - newer) / self.sy[i][i];
        }
        let gamma = self.sy[newest][newest] / self.yy[newest][newest];
        let mut of_s = vec![0.0; self.sy.len()];
        for (age, &i) in order.iter().enumerate() {
            let all: f64 = order.iter().map(|&j| alpha[j] * self.yy[i][j]).sum();
            let older: f64 = order[..age].iter().map(|&j| of_s[j] * self.sy[j][i]).sum();
            of_s[i] = alpha[i] - (gamma * (self.with_gradient[i][1] - all) + older) / self.sy[i][i];
        }
        Direction {
            downhill,
            gradient: -gamma,
            memories: order.iter().map(|&i| (i, -of_s[i], gamma * alpha[i])).collect(),
        }
    }
}
