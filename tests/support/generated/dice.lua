-- Random choices, from the generator that math.randomseed seeds.

local dice = {}

function dice.chance(share) return math.random() < share end

function dice.pick(list) return list[math.random(#list)] end

return dice
