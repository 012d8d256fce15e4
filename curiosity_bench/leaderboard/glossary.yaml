# What the page says of each built-in name, for a reader who has not seen the manual.
reward:
  3dgs: pays for views that a 3D Gaussian model of the whole episode fails to predict.
  3dgs_coverage: pays for pixels that a 3D Gaussian model of the episode leaves empty.
  3dgs_robust: is 3dgs, less the error that more views did not reduce.
  3dgs_short: is 3dgs with a model of the latest frames alone.
  ae: pays for error in predicting an autoencoder's code.
  ama: pays for error in predicting the next frame, less the error that it expected.
  area: pays for floor that is seen for the first time.
  byol_explore: pays for error in predicting a slow copy of its own encoder.
  byol_hindsight: pays for what is left of byol_explore's error once the noise is known.
  byol_hindsight_gated: is our variant of byol_hindsight, with a gated generator.
  count: is a control that pays for true states which all training has seldom visited.
  deir: pays for observations that are new to the episode, in a discriminator's features.
  disagreement: pays where several forward models disagree.
  dora: pays by a learned visit count that looks ahead.
  drnd: is rnd with several random targets, from which it also reads a visit count.
  e3b: pays for features that lie outside the ellipse of the episode's earlier ones.
  emi: pays for moving to rarer places, in an embedding learned by mutual information.
  etd: pays for observations that take long to reach from the episode's earlier ones.
  first_cell: is a control that pays 1 for each true state that is new to the episode.
  first_visit: is a control that pays 1 for each observation that is new to the episode.
  icm: pays for error in predicting features that tell which action was taken.
  icm_hindsight: pays for what is left of icm's error once the noise is known.
  lpm: pays for the fall in a next-frame model's error.
  ngu: is pseudocounts, multiplied by rnd's error.
  ngu_colours: is our ngu_filtered, which in RGB frames also pays for colours that are new to the episode and last for two frames.
  ngu_filtered: is our variant of ngu, which is not shown the elements of an observation that it finds to be white noise.
  none: is a control with no curiosity.
  noveld: pays for a first step from a familiar place into a less familiar one.
  pseudocounts: pays for distance from the episode's nearest earlier observations.
  re3: pays for distance from earlier observations, in a random embedding.
  ride: pays for change in learned features, and less for a repeated observation.
  rnd: pays for error in copying a fixed random network.
  voxels: pays for pixels that show a 10 cm cube which the episode has not seen.
  voxels_short: is voxels with a memory of the latest frames alone.
agent:
  ans_depth: builds a floor map from true depth and pose, and learns where to go on it.
  ans_rgb: is ans_depth with a map guessed from the frames.
  bump: is a script that flies straight and turns on contact. It does not learn.
  episodic: is an agent with attention over its whole episode.
  frontier: is a script that maps with true depth and pose, and flies to unseen floor.
  gru: is the default agent, with a small recurrent memory.
  lstm: is an agent with an LSTM for memory.
  occant_rgb: is ans_rgb with a map that also guesses what is hidden.
  occant_rgbd: is occant_rgb with true depth too.
  random: takes random actions. It does not learn.
  reactive: is an agent with no memory.
  window: is an agent that remembers a few frames.
metric:
  apples: the percentage of a house's apples that the drone picks in 1,024 steps
  completeness_256: the percentage of a held-out scene's surface that the drone sees in 256 steps
  coverage: the percentage of the cells that an episode visits
  return: the sum of the task's own rewards in an episode
  rooms: the number of rooms that an episode visits
  score: the game's own score
  success: the share of episodes that reach the goal
  success_auc: the share of episodes that reach the goal, averaged over the course of training
  trackers: the number of the maze's four checkpoints that an episode reaches
noise:
  brownian: Blocks move at random.
  on_demand: One action fills the observation with static.
  persistive: Each pixel of a layer walks at random.
  pixel: Static appears in some frames.
  remote: One action changes a screen at random.
  sticky: An action is sometimes repeated in place of the next.
  tv: Screens show ever new pictures.
