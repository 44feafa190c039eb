import numpy as np

from chrest_sim import ArrayModel, real, theory


@theory
class OneRule(ArrayModel):
    """Attends to one attribute, and may try another after an error."""

    switching: float = real(0.3, valid=(0, 1), search=(0, 1), doc="Chance of a new attribute.")
    doubt: float = real(1.0, valid=(0.01, 100), search=(0.01, 10), doc="Prior count of an answer.")

    def state(self, design):
        counts = np.zeros((max(map(len, design.levels)), len(design.categories)))
        return {"attribute": 0, "attributes": len(design.attributes), "counts": counts}

    def start(self, person, now):
        person.attribute = int(now.uniform() * person.attributes)

    def respond(self, person, seen, response, now):
        for category, count in enumerate(person.counts[seen.levels[person.attribute]]):
            response.strengths[category] = self.doubt + count

    def learn(self, person, seen, answer, now):
        counts = person.counts[seen.levels[person.attribute]]
        erred = counts[answer] < counts.max()
        counts[answer] += 1
        if erred and now.uniform(0) < self.switching:
            person.attribute, person.counts[:] = int(now.uniform(1) * person.attributes), 0
            return "tried another attribute"
