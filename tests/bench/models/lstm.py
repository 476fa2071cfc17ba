import torch
from torch import nn


class Tagger(nn.Module):
    def __init__(self, vocabulary, width, hidden, tags):
        super().__init__()
        self.embed = nn.Embedding(vocabulary, width)
        self.lstm = nn.LSTM(width, hidden, num_layers=2, batch_first=True)
        self.drop = nn.Dropout(0.2)
        self.head = nn.Linear(hidden, tags)

    def forward(self, words):
        states, (_last, _cell) = self.lstm(self.embed(words))
        return self.head(self.drop(states))


B, T = 16, 35
model = Tagger(vocabulary=10_000, width=200, hidden=256, tags=17)
print(model(torch.randint(10_000, (B, T))).shape)
