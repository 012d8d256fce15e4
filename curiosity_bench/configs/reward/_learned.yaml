encoder:
  convolutions: ${sizes.convolutions}
  hidden: ${sizes.hidden}
  embedding: ${sizes.embedding}
predictor: ${sizes.predictor}
learning_rate: ${sizes.learning_rate}
minibatches: ${sizes.minibatches}
