"""The rules of a namespace's life: phases, holds, the queue, people's actions and the plan. It has no threads."""
